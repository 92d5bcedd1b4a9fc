/** Reads the blocks of an editor's prompt as a message, with what is attached to it. */

import { fileURLToPath } from 'node:url';
import type { Setup } from './agent-setup.ts';
import { dig } from './core-json.ts';
import { redact } from './core-redact.ts';
import { clip } from './core-text.ts';
import { pathFrom } from './sys-path.ts';

const MAX_EMBEDDED_CHARS = 200_000;

interface Attachment {
  text: string;
  images?: string[];
}

interface BlockReading {
  /** What stands for the block in the message. */
  words: string;
  attachment?: Attachment;
}

function readResource(block: unknown, { paths, secrets }: Setup): BlockReading {
  const uri = String(
    dig(block, 'uri') ?? dig(block, 'resource', 'uri') ?? `[${dig(block, 'type')}, which cannot be read]`,
  );
  const path = uri.startsWith('file:///') ? pathFrom(paths.root, fileURLToPath(uri)) || '.' : undefined;
  const text = dig(block, 'resource', 'text');
  // A mention is read from the disk, under the rules that keep credentials from the model.
  if (path && (typeof text !== 'string' || paths.hidden(path))) return { words: ` @"${path}" ` };
  const words = ` ${path ?? uri} `;
  if (typeof text !== 'string') return { words };
  return {
    words,
    attachment: { text: `From the editor, ${uri}:\n${redact(clip(text, MAX_EMBEDDED_CHARS), secrets)}` },
  };
}

function readBlock(block: unknown, setup: Setup): BlockReading {
  const type = dig(block, 'type');
  if (type === 'text') return { words: String(dig(block, 'text') ?? '') };
  if (type !== 'image') return readResource(block, setup);
  const url = `data:${dig(block, 'mimeType')};base64,${dig(block, 'data')}`;
  return { words: ' [picture] ', attachment: { text: 'The user attached a picture.', images: [url] } };
}

export function readPrompt(blocks: readonly unknown[], setup: Setup): { message: string; attached: Attachment[] } {
  const readings = blocks.map((block) => readBlock(block, setup));
  const message = readings.map(({ words }) => words).join('');
  return { message: message.trim(), attached: readings.flatMap(({ attachment }) => attachment ?? []) };
}
