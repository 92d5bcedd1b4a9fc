/** `see_page`: measured defects of a page, in place of a screenshot to interpret. */
import { isObject } from './core-json.ts';
import { boolean, described, list, oneOf, optional, text } from './core-schema.ts';
import { defineTool, type Tool, type ToolGroup } from './core-tool.ts';
import type { PageContext } from './page-see.ts';
import { pathField } from './tool-context.ts';

export const PAGE_GROUP: ToolGroup = {
  name: 'page',
  about: 'see and try web pages, make PDFs',
  wanted:
    /\.html?\b|\b(?:localhost|127\.0\.0\.1):\d|\b(?:web ?(?:page|site|app)|(?:landing|home|html) ?page|in (?:a|the) browser)\b/i,
};

/** Models also write a step as `{ click: 'Add' }` or `{ action: 'type', selector, text }`. */
function asText(step: unknown): unknown {
  if (!isObject(step)) return step;
  const { action, selector, target = selector, text: typed, value = typed, to, ...rest } = step;
  const [firstKey, firstValue] = Object.entries(rest)[0] ?? [];
  const verb = action || firstKey;
  // What the step gives under a key that is none of the known ones.
  const operand = action ? Object.values(rest).at(-1) : firstValue;
  const field = target ?? step.into ?? (value === undefined ? undefined : operand);
  if (/^(?:type|fill|select)$/.test(`${verb}`) && field)
    return `${verb === 'select' ? verb : 'type'} "${value ?? operand}" into ${field}`;
  if (verb === 'reload') return verb;
  return [verb, target ?? operand ?? value, to && `to ${to}`].filter((part) => part !== undefined).join(' ');
}

export function pageTool(context: PageContext): Tool {
  const steps =
    'e.g. type "Ada" into Name, click Add, press Enter, check Done, drag #a to #b, scroll down, reload, wait 500';
  return defineTool({
    name: 'see_page',
    description: "Load an HTML file, or a local server's URL, in a browser, and list its errors and visual defects.",
    group: PAGE_GROUP,
    effect: 'exec',
    fields: {
      path: pathField('url'),
      steps: optional(described(steps, list(text()))),
      viewport: optional(oneOf('desktop', 'phone')),
      screenshot: optional(described('see the picture too', boolean())),
      fresh: optional(described('drop kept cookies', boolean())),
    },
    adapt: (given) => ({
      ...given,
      steps: Array.isArray(given.steps) ? given.steps.map(asText) : given.steps,
      viewport: given.viewport === 'mobile' ? 'phone' : given.viewport,
    }),
    title: ({ path }) => `see ${path}`,
    run: async (args) => (await import('./page-see.ts')).seePage(context, args),
  });
}
