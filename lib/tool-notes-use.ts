/** Pages through a skill, and adds to or takes from the memory. */

import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { fail, ok, type Result } from './core-result.ts';
import { clip, listed, plural, suggestion } from './core-text.ts';
import type { ToolOutput } from './core-tool.ts';
import { admit, factNames, fitFacts, flatten, MEMORY_FORMAT, MEMORY_LIMITS, readFact } from './prompt-memory.ts';
import { skillFile, skillText } from './prompt-skill-text.ts';
import { ioFailure, writeAtomic } from './sys-file.ts';
import type { NotesContext } from './tool-notes.ts';
import { setAside } from './workspace-aside.ts';
import { storeFolder } from './workspace-store.ts';

type Output = Result<ToolOutput>;
type SkillRequest = { name: string; file: string | undefined; offset: number | undefined };

/** The failures of `readFact` after which its file must be neither replaced nor deleted. */
const UNTOUCHABLE = ['newer', 'link', 'denied'];

/** The name's words in lower case, joined by hyphens, and at most 60 characters. */
function slug(name: string): string {
  const lowerCase = name.normalize().toLowerCase();
  const words = lowerCase.match(/[\p{L}\p{M}\p{N}_]+/gu) ?? [];
  return [...words.join('-')].slice(0, 60).join('');
}

export function readSkill(
  { paths, skills, maxResultChars }: NotesContext,
  { name, file, offset = 0 }: SkillRequest,
): Output {
  const skill = skills.find((each) => each.name === name) ?? skills.find((each) => slug(each.name) === slug(name));
  if (!skill) {
    const names = skills.flatMap((each) => (each.manual ? [] : [each.name]));
    const known = names.length > 0 ? `${suggestion(name, names)} The skills are ${listed(names, 200)}.` : '';
    return fail('missing', `There is no skill \`${clip(name, 80)}\`.${known}`);
  }
  const text = file ? skillFile(paths, skill, file) : ok(skillText(paths, skill));
  if (!text.ok) return text;
  const { length } = text.value;
  const end = offset + maxResultChars();
  if (offset > length) return fail('past-end', `That text has only ${plural(length, 'character')}.`);
  const more = end < length ? `\n[Continue with offset ${end}.]` : '';
  const page = text.value.slice(offset, end) + more;
  return ok({ text: page || '[It is empty.]', summary: plural(length, 'character') });
}

/** Replaces or removes a fact's file, once that is approved. Gives a sentence on where the old one is kept, if any. */
async function changeFact(
  context: NotesContext,
  { name, question }: { name: string; question: string },
  change: (file: string) => void,
): Promise<Result<string>> {
  const answer = await context.approver()?.approve({ about: 'other', question });
  if (answer?.choice === 'no') return fail('declined', `The user declined that. ${answer.correction ?? ''}`.trim());
  const folder = storeFolder(context.paths, 'memory');
  if (!folder.ok) return folder;
  const kept = setAside(context.paths, [`.acuvo/memory/${name}.md`]);
  if (!kept.ok) return fail(kept.kind, `The memory was not changed. ${kept.message}`);
  try {
    change(join(folder.value, `${name}.md`));
    return ok(kept.value ? `\nThe old fact is kept in ${kept.value}.` : '');
  } catch (error) {
    return fail('io', `.acuvo/memory ${ioFailure('changed', error).message}.`);
  }
}

/** The name of the stored fact that `name` means, if there is one. */
function storedAs({ paths }: NotesContext, name: string): string | undefined {
  const names = factNames(paths);
  return names.find((each) => each === name) ?? names.find((each) => slug(each) === slug(name));
}

export async function remember(
  context: NotesContext,
  given: { name: string; fact: string; why: string },
): Promise<Output> {
  const { paths, secrets } = context;
  const name = storedAs(context, given.name) ?? slug(given.name);
  const fact = flatten(given.fact);
  const why = flatten(given.why);
  if (!name || !why) return fail('invalid', 'Not remembered: give it a name of a few words, and say why it matters.');
  const otherNames = factNames(paths).filter((each) => each !== name);
  const facts = otherNames
    .map((each) => readFact(paths, each, secrets))
    .flatMap((read) => (read.ok ? [read.value] : []));
  // It must count as the newest, whatever the clocks of other machines have written.
  const at = Math.max(Date.now(), ...facts.map((each) => Math.floor(each.at) + 1));
  const note = admit({ name: given.name, fact, why, at }, secrets);
  if (!note.ok) return fail(note.kind, `Not remembered: it ${note.message}.`);
  const old = readFact(paths, name, secrets);
  if (!old.ok && UNTOUCHABLE.includes(old.kind))
    return fail(old.kind, `Not remembered: .acuvo/memory/${name}.md ${old.message}.`);

  const frontMatter = `v: ${MEMORY_FORMAT}\nat: ${new Date(at).toISOString()}\nwhy: ${JSON.stringify(why)}`;
  const write = (file: string): void => writeAtomic(file, `---\n${frontMatter}\n---\n${fact}\n`);
  const changed = await changeFact(context, { name, question: `Remember this as ${name}? ${fact}` }, write);
  if (!changed.ok) return changed;
  const over = fitFacts([{ ...note.value, name }, ...facts]).over.map((each) => each.name);
  const leftOut = `\nLeft out of later prompts, since ${MEMORY_LIMITS}: ${listed(over, 8)}. Their files stay.`;
  const remarks = changed.value + (over.length > 0 ? leftOut : '');
  const text = `${old.ok ? 'Replaced' : 'Remembered'} ${name}.${remarks}`;
  return ok({ text, summary: `.acuvo/memory/${name}.md`, detail: fact + remarks });
}

export async function forget(context: NotesContext, given: string): Promise<Output> {
  const name = storedAs(context, given);
  if (name === undefined)
    return fail(
      'missing',
      `No fact is named \`${clip(given, 80)}\`. Known: ${listed(factNames(context.paths), 40) || 'none'}.`,
    );
  const old = readFact(context.paths, name, context.secrets);
  if (!old.ok && UNTOUCHABLE.includes(old.kind))
    return fail(old.kind, `Not forgotten: .acuvo/memory/${name}.md ${old.message}.`);
  const changed = await changeFact(context, { name, question: `Forget ${name}?` }, rmSync);
  if (!changed.ok) return changed;
  const detail = `${old.ok ? old.value.fact : ''}${changed.value}`.trim();
  return ok({ text: `Forgot ${name}.${changed.value}`, summary: '', detail });
}
