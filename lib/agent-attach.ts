/** Shows the model what a message names with `@path`: a file, a folder or a picture. */
import { existsSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { resolve } from 'node:path';
import type { Agent } from './agent.ts';
import { mediaContextOf } from './agent-tools.ts';
import { fail, ok, type Result } from './core-result.ts';
import { plural } from './core-text.ts';
import { readMedia } from './media-file.ts';
import { look } from './media-vision.ts';
import type { Connection } from './model-connect.ts';
import { namesIn } from './sys-file.ts';
import { markSeen } from './tool-context.ts';
import { pageFile } from './workspace-page.ts';

interface Attachment {
  text: string;
  summary: string;
  images?: string[];
}

const MENTION = /(?<=^|[\s(])@(?:"([^"\n]+)"|((?:\\ |\S)+))/g;
const PICTURE = /\.(?:png|jpe?g|webp|gif)$/i;
const DOCUMENT = /\.(?:pdf|docx|xlsx|pptx)$/i;
const MAX_ATTACHMENTS = 20;
const MAX_NAMES = 200;

/** The existing path that a mention means, with the sentence's punctuation taken off its end. */
function locate(root: string, typed: string): { name: string; absolute: string } | undefined {
  for (let name = typed.slice(0, 4096); name; name = name.slice(0, -1)) {
    const absolute = resolve(root, name.replace(/^~(?=\/)/, homedir()));
    if (existsSync(absolute)) return { name, absolute };
    if (!/(?:[.,;:!?)'"`]|'s)$/.test(name)) break;
  }
  return undefined;
}

async function picture(
  { job }: Agent,
  { sees, visionModel }: Connection,
  { name, absolute }: { name: string; absolute: string },
  message: string,
): Promise<Result<Attachment>> {
  const media = readMedia('image', absolute, name);
  if (!media.ok) return media;
  const { format, bytes } = media.value;
  const url = `data:image/${format === 'jpg' ? 'jpeg' : format};base64,${bytes.toString('base64')}`;
  if (sees) return ok({ text: `The user attached the picture ${name}.`, summary: 'a picture', images: [url] });
  const question = `Describe this picture, and quote any text in it, for someone who has to act on this message:\n${message}`;
  const seen = await look(mediaContextOf({ ...job, visionModel }), media.value, question);
  if (!seen.ok) return seen;
  const text = `The user attached the picture ${name}. A vision model saw this in it:\n${seen.value}`;
  return ok({ text, summary: `described by ${visionModel?.info().id}` });
}

async function contents({ equipment: { context } }: Agent, name: string, absolute: string, share: number) {
  if (statSync(absolute).isDirectory()) {
    const names = namesIn(absolute).sort();
    const text = `The user attached the folder ${name}. It holds:\n${names.slice(0, MAX_NAMES).join('\n')}`;
    return ok({ text, summary: plural(names.length, 'entry', 'entries') });
  }
  if (DOCUMENT.test(name))
    return ok({ text: `The user attached ${name}. Read it with read_document.`, summary: 'a document' });
  const page = pageFile(absolute, { maxChars: context.room() / share });
  if (!page.ok) return fail(page.kind, `\`${name}\` ${page.message}.`);
  const text = `The user attached ${name}. With line numbers:\n${page.value.text}`;
  return ok({ text, summary: plural(page.value.last, 'line') });
}

export async function attach(agent: Agent, connection: Connection, message: string): Promise<void> {
  const { context } = agent.equipment;
  const { paths, log } = context;
  const mentions = [...message.matchAll(MENTION)].map((match) => match[1] ?? (match[2] ?? '').replaceAll('\\ ', ' '));
  const names = [...new Set(mentions)];
  const found = names.slice(0, 5 * MAX_ATTACHMENTS).flatMap((typed) => {
    const place = locate(paths.root, typed);
    // Such as @param or @types/node, which were never meant as files.
    if (!place && /\.\w{1,5}$/.test(typed)) log.add({ type: 'notice', text: `@${typed} is not a file here.` });
    return place ?? [];
  });
  if (found.length > MAX_ATTACHMENTS)
    log.add({ type: 'notice', text: `Only the first ${MAX_ATTACHMENTS} files of a message are attached.` });
  for (const file of found.slice(0, MAX_ATTACHMENTS)) {
    const place = paths.resolve(file.absolute, 'read');
    // What the user names may lie outside the workspace, but a key is kept from the model wherever it is.
    const withheld = !place.ok && (place.kind !== 'outside' || paths.hidden(file.absolute.slice(1)));
    const made: Result<Attachment> = withheld
      ? fail('denied', `\`${file.name}\` is a credentials file, a private record, or listed in denyPaths.`)
      : PICTURE.test(file.name)
        ? await picture(agent, connection, file, message)
        : await contents(agent, file.name, file.absolute, Math.ceil(Math.min(found.length, MAX_ATTACHMENTS) / 2));
    if (!made.ok) {
      log.add({ type: 'notice', text: `Not attached: ${made.message}` });
      continue;
    }
    const { text, summary, images } = made.value;
    log.add({ type: 'user', from: 'acuvo', quiet: true, text, images });
    log.show({ type: 'aside', text: `attached ${file.name}: ${summary}` });
    if (place.ok) markSeen(context, place.value);
  }
}
