/** Tells the model the rules for a file once it has touched that file, and again if a compaction took them away. */
import { existsSync } from 'node:fs';
import { addNoticeOnce, allOf, type Log, type RunEvent } from './core-event.ts';
import type { Message } from './core-model.ts';
import { type Secret, unguessable } from './core-secret.ts';
import { mask } from './core-secret-mask.ts';
import type { Rule } from './prompt-rule-files.ts';
import { fitRules, headingOf, MAX_RULES_BYTES, sectionsOf } from './prompt-rules.ts';
import { scopedRules } from './prompt-rules-scoped.ts';
import type { Hook } from './turn-loop.ts';
import type { Paths } from './workspace-path.ts';

export interface RulesParts {
  paths: Paths;
  log: Log;
  secrets: readonly Secret[];
  window: number;
  conversation(): { system: string; messages: readonly Message[] };
}

const OPENING = 'The project has these rules for the files that you have just touched. Follow them there.';

function pathsNamedIn(command: string, paths: Paths): string[] {
  return command.split(/[\s"';|&<>()]+/).flatMap((word) => {
    const place = paths.resolve(word, 'read');
    return place.ok && place.value.path && existsSync(place.value.absolute) ? [place.value.path] : [];
  });
}

function touchedBy(event: RunEvent, paths: Paths): string[] {
  if (event.type === 'seen' || event.type === 'change') return [event.path];
  return event.type === 'tool-result' && event.effect === 'exec' ? pathsNamedIn(event.title, paths) : [];
}

export function rulesHook({ paths, log, secrets, window, conversation }: RulesParts): Hook {
  const notices: string[] = [];
  let rulesFor: ((path: string) => Rule[]) | undefined;
  let eventsRead = 0;

  function tell(rules: readonly Rule[]): void {
    const { system, messages } = conversation();
    const told = messages.filter(({ role, content }) => role === 'user' && content.startsWith(OPENING));
    const texts = [system, ...told.map(({ content }) => content)];
    const isKnown = (name: string): boolean => texts.some((text) => text.includes(headingOf(name)));
    const sections = sectionsOf(paths, rules, notices).filter(({ name }) => !isKnown(name));
    if (sections.length === 0) return;
    const text = fitRules(sections, Math.min(MAX_RULES_BYTES, Math.floor(window / 4)), notices);
    log.add({ type: 'user', from: 'acuvo', quiet: true, text: `${OPENING}\n\n${mask(text, unguessable(secrets))}` });
    log.show({ type: 'aside', text: `rules: ${sections.map(({ name }) => name).join(', ')}` });
  }

  return {
    beforeRound() {
      const touched = new Set(log.events.slice(eventsRead).flatMap((event) => touchedBy(event, paths)));
      eventsRead = log.events.length;
      if (touched.size === 0) return undefined;
      rulesFor ??= scopedRules(paths, notices);
      // What the run has written itself is not the project's word.
      const written = new Set(allOf(log.events, 'change').map(({ path }) => path));
      const rules = [...new Set([...touched].flatMap(rulesFor))].filter(({ name }) => !written.has(name));
      if (rules.length > 0) tell(rules);
      for (const text of notices.splice(0)) addNoticeOnce(log, text);
      return undefined;
    },
  };
}
