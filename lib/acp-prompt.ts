/** Reads the blocks of an editor's prompt as a message, with what is attached to it. */
import { relative } from 'node:path';
import { fileURLToPath } from 'node:url';
import type { Setup } from './agent-setup.ts';
import { dig } from './core-json.ts';
import { redact } from './core-redact.ts';
import { clip } from './core-text.ts';

const MAX_EMBEDDED_CHARS = 200_000;

export interface Prompt {
  message: string;
  attached: { text: string; images?: string[] }[];
}

export function readPrompt(blocks: readonly unknown[], { paths, secrets }: Setup): Prompt {
  const attached: Prompt['attached'] = [];
  const pathOf = (uri: unknown): string | undefined =>
    /^file:\/\/\//.test(String(uri)) ? relative(paths.root, fileURLToPath(String(uri))) || '.' : undefined;
  const words = blocks.map((block) => {
    const [type, text] = [dig(block, 'type'), dig(block, 'resource', 'text')];
    if (type === 'text') return String(dig(block, 'text') ?? '');
    if (type === 'image') {
      const url = `data:${dig(block, 'mimeType')};base64,${dig(block, 'data')}`;
      attached.push({ text: 'The user attached a picture.', images: [url] });
      return ' [picture] ';
    }
    const uri = dig(block, 'uri') ?? dig(block, 'resource', 'uri') ?? `[${type}, which cannot be read]`;
    const path = pathOf(uri);
    // A mention is read from the disk, under the rules that keep credentials from the model.
    if (path && (typeof text !== 'string' || paths.hidden(path))) return ` @"${path}" `;
    if (typeof text === 'string')
      attached.push({ text: `From the editor, ${uri}:\n${redact(clip(text, MAX_EMBEDDED_CHARS), secrets)}` });
    return ` ${path ?? uri} `;
  });
  return { message: words.join('').trim(), attached };
}
