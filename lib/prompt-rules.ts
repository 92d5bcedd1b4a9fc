/** Words rules for the model: each with its imports, the same text once, and all within a size. */
import { formatBytes, listed } from './core-text.ts';
import { importsOf, type Section } from './prompt-imports.ts';
import { type Rule, standingRules } from './prompt-rule-files.ts';
import type { Paths } from './workspace-path.ts';

export interface RuleSection extends Section {
  yields: boolean;
}

export const MAX_RULES_BYTES = 32_768;
const CUT_MARK = '\n[The rest of this file was cut.]';
const ONLY_NAMED = '[Too long to give here. Read it if it bears on the task.]';
const MAX_NAMED = 30;

export const headingOf = (name: string): string => `## ${name}\n`;
const sizeOf = ({ name, text }: Section): number => Buffer.byteLength(headingOf(name) + text) + 2;

export function sectionsOf(paths: Paths, rules: readonly Rule[], notices: string[]): RuleSection[] {
  const byText = new Map<string, RuleSection>();
  for (const rule of rules) {
    for (const { name, text } of [rule, ...importsOf(paths, rule, rule.text, rule.folder, notices)]) {
      const earlier = byText.get(text);
      if (earlier) earlier.yields &&= rule.yields;
      else if (text) byText.set(text, { name, text, yields: rule.yields });
    }
  }
  return [...byText.values()];
}

/** Those that give way, and for which the others leave no room. With no others, the first one stays. */
function withoutRoom(sections: readonly RuleSection[], maxBytes: number): RuleSection[] {
  const firm = sections.filter(({ yields }) => !yields);
  const kept = firm.length > 0 ? firm : sections.slice(0, 1);
  let room = kept.reduce((left, section) => left - sizeOf(section), maxBytes);
  const leftOut: RuleSection[] = [];
  for (const section of sections.filter((each) => !kept.includes(each))) {
    if (sizeOf(section) > room) leftOut.push(section);
    else room -= sizeOf(section);
  }
  return leftOut;
}

/** Short files stay whole and long ones share the rest, so a long file at the root cannot push out the nearest one. */
export function fitRules(all: readonly RuleSection[], maxBytes: number, notices: string[]): string {
  const limit = `project rules may take ${formatBytes(maxBytes)} in all`;
  const leftOut = withoutRoom(all, maxBytes);
  const sections = all.filter((section) => !leftOut.includes(section));
  const texts = new Map(sections.map((section) => [section, headingOf(section.name) + section.text]));
  const cut: string[] = [];
  let room = maxBytes;
  for (const [index, section] of sections.toSorted((a, b) => sizeOf(a) - sizeOf(b)).entries()) {
    const share = Math.floor(room / (sections.length - index));
    if (sizeOf(section) > share) {
      const bytes = Buffer.from(texts.get(section) ?? '').subarray(0, Math.max(0, share - CUT_MARK.length - 2));
      // Streaming holds back a character that the cut has split.
      const kept = new TextDecoder().decode(bytes, { stream: true });
      texts.set(section, kept && kept + CUT_MARK);
      cut.push(section.name);
    }
    room -= Math.min(share, sizeOf(section));
  }
  if (cut.length === 1) notices.push(`${cut[0]} was cut: ${limit}. Shorten it.`);
  if (cut.length > 1) notices.push(`${listed(cut)} were cut: ${limit}. Shorten them.`);
  const parts = [...texts.values()].filter(Boolean);
  if (leftOut.length > 0) {
    const names = leftOut.map(({ name }) => name);
    notices.push(`The model is given only the name of ${listed(names)}: ${limit}.`);
    parts.push(...names.slice(0, MAX_NAMED).map((name) => headingOf(name) + ONLY_NAMED));
  }
  return parts.join('\n\n');
}

/** The rules that always apply. A file that cannot be used gives a notice, never an error. */
export function projectRules(paths: Paths, maxBytes: number): { text: string; names: string[]; notices: string[] } {
  const notices: string[] = [];
  const rules = standingRules(paths, notices).filter(({ when }) => when === 'always');
  const sections = sectionsOf(paths, rules, notices);
  const text = fitRules(sections, maxBytes, notices);
  return { text, names: sections.map(({ name }) => name), notices: [...new Set(notices)] };
}
