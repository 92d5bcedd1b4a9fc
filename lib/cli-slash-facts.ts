/** The commands that only tell: /cost, /context, /diff and /doctor. */
import { spentUsd } from './budget-meter.ts';
import type { RequestParts, TerminalSession } from './cli-session-state.ts';
import { describeSpending } from './cli-slash-settings.ts';
import { allOf, type EventOf, netChanges } from './core-event.ts';
import { formatUsd } from './core-money.ts';
import { formatCount, plural } from './core-text.ts';
import { estimateRequest } from './core-tokens.ts';
import { namedDiff } from './edit-diff.ts';
import type { Conversation } from './run-conversation.ts';
import type { Screen } from './term-output.ts';

const MAX_DIFF_LINES = 2000;

function showModelCost(screen: Screen, model: string, calls: EventOf<'spend'>[]): void {
  const total = (key: 'promptTokens' | 'cachedTokens' | 'completionTokens'): string =>
    formatCount(calls.reduce((sum, { usage }) => sum + (usage[key] ?? 0), 0));
  const about = calls.some(({ basis }) => basis === 'estimated' || basis === 'guessed') ? 'about ' : '';
  const tokens = `${total('promptTokens')} tokens in (${total('cachedTokens')} cached), ${total('completionTokens')} out`;
  const detail = `  ${plural(calls.length, 'call')}, ${tokens}`;
  screen.line(`${model}: ${about}${formatUsd(spentUsd(calls))}`, ['dim', detail]);
}

export function showCost({ conversation, terminal: { screen } }: TerminalSession): void {
  const { spends } = conversation;
  const calls = allOf(spends, 'spend');
  for (const model of new Set(calls.map((call) => call.model))) {
    const own = calls.filter((call) => call.model === model);
    showModelCost(screen, model, own);
  }
  screen.line(describeSpending(conversation));
}

export function showContext(session: TerminalSession): void {
  const { system, tools, messages } = session.nextRequest();
  const tokensIn = (part: Partial<RequestParts>): number =>
    estimateRequest({ system: '', tools: [], messages: [], ...part });
  const tokensFrom = (role: string): number => tokensIn({ messages: messages.filter((each) => each.role === role) });
  const rows = {
    'Prompt and rules': tokensIn({ system }),
    Tools: tokensIn({ tools }),
    'Messages and attachments': tokensFrom('user'),
    Replies: tokensFrom('assistant'),
    'Tool results': tokensFrom('tool'),
  };
  const { screen } = session.terminal;
  for (const [label, tokens] of Object.entries(rows)) screen.line(label.padEnd(26), formatCount(tokens).padStart(9));
  const window = session.conversation.connection?.model.info().window;
  const total = formatCount(tokensIn({ system, tools, messages }));
  session.say(`About ${total} tokens${window ? ` of ${formatCount(window)}` : ''}, by estimate. /compact makes room.`);
}

/** The diff of each file that the conversation changed, from before its first change to how it is now. */
export async function diffsByPath({ setup: { paths, policy }, events }: Conversation): Promise<Map<string, string>> {
  const { storedOriginals } = await import('./checkpoint-originals.ts');
  const { changedPaths } = await import('./verdict-changes.ts');
  const runs = allOf(events, 'checkpoint').map(({ id }) => id);
  const changed = changedPaths(paths.root, await storedOriginals(paths, policy.env, runs));
  return new Map(changed.filter(({ path }) => !paths.hidden(path)).map((each) => [each.path, namedDiff(each)]));
}

export async function showDiff(session: TerminalSession): Promise<void> {
  const { setup, events } = session.conversation;
  const diffs = await diffsByPath(session.conversation);
  const lines = [...diffs.values()].flatMap((text) => text.split('\n'));
  if (lines.length > 0) session.terminal.diff(lines.slice(0, MAX_DIFF_LINES).join('\n'));
  else if (setup.keeps.checkpoint || netChanges(events).length === 0)
    session.say('This conversation has changed nothing.');
  else session.say('No checkpoints are being kept, so there is nothing to compare with.');
  if (lines.length > MAX_DIFF_LINES) session.say(`${plural(lines.length - MAX_DIFF_LINES, 'more line')} left out.`);
}

export async function showDiagnosis(session: TerminalSession): Promise<void> {
  const { diagnose, showSections } = await import('./cli-doctor.ts');
  await session.interruptible(async (signal) => {
    const sections = await diagnose(session.cli, signal);
    if (sections.ok && !signal.aborted) showSections(session.terminal.screen, sections.value);
  });
}
