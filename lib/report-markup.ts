/** HTML in which every value is text unless it was made here. */
import { printable } from './term-output.ts';

export interface Markup {
  markup: string;
}

type Content = Markup | string | number | false | undefined | readonly Content[];

function render(content: Content): string {
  if (content === undefined || content === false) return '';
  if (typeof content !== 'object')
    return printable(String(content)).replace(/[&<>"']/g, (char) => `&#${char.charCodeAt(0)};`);
  return 'markup' in content ? content.markup : content.map(render).join('');
}

/** A tag for templates. Attribute values need their quotes. */
export function html(parts: TemplateStringsArray, ...values: Content[]): Markup {
  return { markup: parts.map((part, at) => part + render(values[at])).join('') };
}

/** Our sentences put commands and paths in backticks. */
export function sentence(text: string): Markup {
  const parts = text.split(/`([^`\n]+)`/).map((part, at) => (at % 2 === 1 ? html`<code>${part}</code>` : part));
  return html`${parts}`;
}
