/** The commands that only tell: /cost, /context, /diff, /mcp and /doctor. */
import { spentUsd } from './budget-meter.ts';
import { storedOriginals } from './checkpoint-originals.ts';
import type { Desk } from './cli-desk.ts';
import { allOf, netChanges } from './core-event.ts';
import { formatUsd } from './core-money.ts';
import { formatCount, plural } from './core-text.ts';
import { estimateRequest } from './core-tokens.ts';
import { namedDiff } from './edit-diff.ts';
import type { Session } from './mode-session.ts';
import { changedPaths } from './verdict-harness.ts';

const MAX_DIFF_LINES = 2000;

export function cost({ session: { spends, ceilingUsd }, terminal: { screen } }: Desk): void {
  const calls = allOf(spends, 'spend');
  for (const model of new Set(calls.map((call) => call.model))) {
    const own = calls.filter((call) => call.model === model);
    const total = (key: 'promptTokens' | 'cachedTokens' | 'completionTokens'): string =>
      formatCount(own.reduce((sum, { usage }) => sum + (usage[key] ?? 0), 0));
    const about = own.some(({ basis }) => basis === 'estimated' || basis === 'guessed') ? 'about ' : '';
    const tokens = `${total('promptTokens')} tokens in (${total('cachedTokens')} cached), ${total('completionTokens')} out`;
    screen.line(`${model}: ${about}${formatUsd(spentUsd(own))}`, ['dim', `  ${plural(own.length, 'call')}, ${tokens}`]);
  }
  const asks =
    ceilingUsd > 0 && Number.isFinite(ceilingUsd) ? ` You are asked before it passes ${formatUsd(ceilingUsd)}.` : '';
  screen.line(`${formatUsd(spentUsd(spends))} since you started.${asks}`);
}

export function context(desk: Desk): void {
  const { system, tools, messages } = desk.context();
  const size = (part: Partial<ReturnType<Desk['context']>>): number =>
    estimateRequest({ system: '', tools: [], messages: [], ...part });
  const from = (role: string): number => size({ messages: messages.filter((message) => message.role === role) });
  const rows = {
    'Prompt and rules': size({ system }),
    Tools: size({ tools }),
    'Messages and attachments': from('user'),
    Replies: from('assistant'),
    'Tool results': from('tool'),
  };
  const { screen } = desk.terminal;
  for (const [label, tokens] of Object.entries(rows)) screen.line(label.padEnd(26), formatCount(tokens).padStart(9));
  const window = desk.connection?.model.info().window;
  const total = formatCount(size({ system, tools, messages }));
  desk.say(`About ${total} tokens${window ? ` of ${formatCount(window)}` : ''}, by estimate. /compact makes room.`);
}

/** Each file that the conversation changed, from before its first change to how it is now. */
export async function sessionDiffs({ setup: { paths, policy }, events }: Session): Promise<Map<string, string>> {
  const runs = allOf(events, 'checkpoint').map(({ id }) => id);
  const changed = changedPaths(paths.root, await storedOriginals(paths, policy.env, runs));
  return new Map(changed.filter(({ path }) => !paths.hidden(path)).map((each) => [each.path, namedDiff(each)]));
}

export async function diff(desk: Desk): Promise<void> {
  const { setup, events } = desk.session;
  const lines = [...(await sessionDiffs(desk.session)).values()].flatMap((text) => text.split('\n'));
  if (lines.length > 0) desk.terminal.diff(lines.slice(0, MAX_DIFF_LINES).join('\n'));
  else if (setup.keeps.checkpoint || netChanges(events).length === 0)
    desk.say('This conversation has changed nothing.');
  else desk.say('No checkpoints are being kept, so there is nothing to compare with.');
  if (lines.length > MAX_DIFF_LINES) desk.say(`${plural(lines.length - MAX_DIFF_LINES, 'more line')} left out.`);
}

export async function mcp({ session, terminal }: Desk): Promise<void> {
  const { describeMcp } = await import('./mcp-doctor.ts');
  for (const line of await describeMcp(session.setup)) terminal.screen.line(line);
}

export async function doctor(desk: Desk): Promise<void> {
  const { doctorCommand } = await import('./cli-doctor.ts');
  await desk.wait((signal) => doctorCommand({ ...desk.cli, signal, screen: desk.terminal.screen, end: () => 0 }));
}
