/** Pages through a skill, and adds to or takes from the memory. */
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { type Failure, fail, ok, type Result } from './core-result.ts';
import { clip, listed, nearest, plural } from './core-text.ts';
import type { ToolOutput } from './core-tool.ts';
import { admit, factNames, fitFacts, flatten, MEMORY_FORMAT, MEMORY_LIMITS, readFact } from './prompt-memory.ts';
import { skillFile, skillText } from './prompt-skill-text.ts';
import { ioFailure, writeAtomic } from './sys-file.ts';
import type { Notebook } from './tool-notes.ts';
import { storeFolder } from './workspace-store.ts';

type Outcome = Result<ToolOutput>;
type Reading = { name: string; file: string | undefined; offset: number | undefined };

/** Why a file is not this version's to replace or delete. */
const UNTOUCHABLE = ['newer', 'link', 'denied'];

const slug = (name: string): string =>
  (
    name
      .normalize()
      .toLowerCase()
      .match(/[\p{L}\p{M}\p{N}_]+/gu) ?? []
  )
    .join('-')
    .replace(/^(.{60}).+/u, '$1');

export function readSkill({ paths, skills, room }: Notebook, { name, file, offset = 0 }: Reading): Outcome {
  const skill = skills.find((each) => each.name === name) ?? skills.find((each) => slug(each.name) === slug(name));
  if (!skill) {
    const names = skills.flatMap((each) => (each.manual ? [] : [each.name]));
    const known = names.length > 0 ? ` The nearest is ${nearest(name, names)}, of ${listed(names, 200)}.` : '';
    return fail('missing', `There is no skill \`${clip(name, 80)}\`.${known}`);
  }
  const text = file ? skillFile(paths, skill, file) : ok(skillText(paths, skill));
  if (!text.ok) return text;
  const [{ length }, end] = [text.value, offset + room()];
  if (offset > length) return fail('past-end', `That text has only ${plural(length, 'character')}.`);
  const more = end < length ? `\n[Continue with offset ${end}.]` : '';
  return ok({ text: text.value.slice(offset, end) + more || '[It is empty.]', summary: plural(length, 'character') });
}

/** Makes a change in the memory's folder, once it is approved. Gives the refusal, if there is one. */
async function change(book: Notebook, question: string, work: (folder: string) => void): Promise<Failure | undefined> {
  const answer = await book.approver()?.approve({ about: 'other', question });
  if (answer?.choice === 'no') return fail('declined', `The user declined that. ${answer.correction ?? ''}`.trim());
  const folder = storeFolder(book.paths, 'memory');
  if (!folder.ok) return folder;
  try {
    return void work(folder.value);
  } catch (error) {
    return fail('io', `.acuvo/memory ${ioFailure('changed', error).message}.`);
  }
}

function storedAs({ paths }: Notebook, name: string): string | undefined {
  const names = factNames(paths);
  return names.find((each) => each === name) ?? names.find((each) => slug(each) === slug(name));
}

export async function remember(book: Notebook, given: { name: string; fact: string; why: string }): Promise<Outcome> {
  const { paths, secrets } = book;
  const name = storedAs(book, given.name) ?? slug(given.name);
  const [fact, why] = [flatten(given.fact), flatten(given.why)];
  if (!name || !why) return fail('invalid', 'Not remembered: give it a name of a few words, and say why it matters.');
  const others = factNames(paths).map((each) => (each === name ? undefined : readFact(paths, each, secrets)));
  const facts = others.flatMap((each) => (each?.ok ? [each.value] : []));
  // It must count as the newest, whatever the clocks of other machines have written.
  const at = Math.max(Date.now(), ...facts.map((each) => Math.floor(each.at) + 1));
  const note = admit({ name: given.name, fact, why, at }, secrets);
  if (!note.ok) return fail(note.kind, `Not remembered: it ${note.message}.`);
  const old = readFact(paths, name, secrets);
  if (!old.ok && UNTOUCHABLE.includes(old.kind))
    return fail(old.kind, `Not remembered: .acuvo/memory/${name}.md ${old.message}.`);

  const dropped = fitFacts([{ ...note.value, name }, ...facts]).over;
  const head = `v: ${MEMORY_FORMAT}\nat: ${new Date(at).toISOString()}\nwhy: ${JSON.stringify(why)}`;
  const refusal = await change(book, `Remember this as ${name}? ${fact}`, (folder) => {
    writeAtomic(join(folder, `${name}.md`), `---\n${head}\n---\n${fact}\n`);
    for (const each of dropped) rmSync(join(folder, `${each.name}.md`), { force: true });
  });
  const lost = dropped.map((each) => `\nDropped ${each.name}, since ${MEMORY_LIMITS}: ${each.fact}`).join('');
  const text = `${old.ok ? 'Replaced' : 'Remembered'} ${name}.${lost}`;
  return refusal ?? ok({ text, summary: `.acuvo/memory/${name}.md`, detail: fact + lost });
}

export async function forget(book: Notebook, given: string): Promise<Outcome> {
  const name = storedAs(book, given);
  if (name === undefined)
    return fail(
      'missing',
      `No fact is named \`${clip(given, 80)}\`. Known: ${listed(factNames(book.paths), 40) || 'none'}.`,
    );
  const old = readFact(book.paths, name, book.secrets);
  if (!old.ok && UNTOUCHABLE.includes(old.kind))
    return fail(old.kind, `Not forgotten: .acuvo/memory/${name}.md ${old.message}.`);
  const refusal = await change(book, `Forget ${name}?`, (folder) => rmSync(join(folder, `${name}.md`)));
  return refusal ?? ok({ text: `Forgot ${name}.`, summary: '', detail: old.ok ? old.value.fact : undefined });
}
