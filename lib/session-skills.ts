/** Folds the log into the skills that the model has loaded, which a compaction must not take from it. */
import type { RunEvent } from './core-event.ts';
import { estimateTokens, oneLine } from './core-text.ts';

interface LoadedText {
  /** The call that loaded it, or the first line of a skill that the user started. */
  title: string;
  text: string;
}

function loadedIn(event: RunEvent): LoadedText[] {
  if (event.type === 'user' && event.skill)
    return [{ title: oneLine(event.text.split('\n')[0] ?? ''), text: event.text }];
  const isSkill = event.type === 'tool-result' && event.tool === 'read_skill' && event.status === 'ok';
  return isSkill ? [{ title: event.title, text: event.text }] : [];
}

/** Their texts, as far as `tokens` goes: skills before their other files, the newest first. The rest are only named. */
export function loadedSkills(events: readonly RunEvent[], tokens: number): string[] {
  const loaded = [...new Map(events.flatMap(loadedIn).map((each) => [each.text, each])).values()].reverse();
  const isOtherFile = ({ title }: LoadedText): boolean => loaded.some((each) => title.startsWith(`${each.title} `));
  const kept: string[] = [];
  const leftOut = new Set<string>();
  let tokensLeft = tokens;
  for (const { title, text } of [...loaded.filter((each) => !isOtherFile(each)), ...loaded.filter(isOtherFile)]) {
    const size = estimateTokens(text);
    if (size > tokensLeft) {
      leftOut.add(title);
      continue;
    }
    tokensLeft -= size;
    kept.unshift(text);
  }
  if (leftOut.size === 0) return kept;
  return [...kept, `Too long to keep, so use read_skill again when you need it: ${[...leftOut].join('; ')}`];
}
