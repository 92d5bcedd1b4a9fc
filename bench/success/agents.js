/** How each agent is started on a task, and how its rounds, cost and verdict are read. */
import { existsSync, readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { bundlePath } from '../../test/support/acuvo.js';
import { writeFiles } from '../../test/support/folder.js';

const versionIn = (path) => JSON.parse(readFileSync(path, 'utf8')).version;

function parsed(text) {
  try {
    return JSON.parse(text);
  } catch {
    return {};
  }
}

const acuvo = () => ({
  version: versionIn(new URL('../../package.json', import.meta.url)),
  async run({ prompt, launch, baseUrl, model, apiKey, budget, maxTokens, maxRounds, timeoutMs }) {
    const flags = ['--json', '--base-url', baseUrl, '--model', model, '--max-tokens', `${maxTokens}`];
    // A slow local model may be silent for most of the time allowed.
    flags.push('--max-rounds', `${maxRounds}`, '--timeout', `${Math.min(Math.ceil(timeoutMs / 1000) + 1, 900)}`);
    if (budget) flags.push('--budget', budget);
    const env = { ACUVO_FALLBACK_MODELS: 'none', ...(apiKey && { ACUVO_API_KEY: apiKey }) };
    const lines = [];
    const exit = await launch([process.execPath, bundlePath, ...flags, '--', prompt], env, (line) => lines.push(line));
    const { rounds = 0, tokens = 0, costUsd = null, verdict, stoppedBecause, note, error } = parsed(lines.join('\n'));
    return { exit, rounds, tokens, costUsd, verdict, stoppedBecause, note, error };
  },
});

const PI_PACKAGE = '@mariozechner/pi-coding-agent';

function piModels({ baseUrl, model, maxTokens, context, price = [0, 0] }) {
  const [input, output, cacheRead = input] = price;
  const cost = { input, output, cacheRead, cacheWrite: input };
  const models = [{ id: model, maxTokens, contextWindow: context, cost }];
  // pi takes `apiKey` as the name of a variable, so the key is never written down.
  return { providers: { bench: { baseUrl, api: 'openai-completions', apiKey: 'BENCH_API_KEY', models } } };
}

/** pi's defaults, cut to fit a small window. Left alone, it would summarise after every reply in one below 16,384. */
function piSettings({ context }) {
  const quarter = Math.floor(context / 4);
  return { compaction: { reserveTokens: Math.min(16_384, quarter), keepRecentTokens: Math.min(20_000, quarter) } };
}

function pi(peers) {
  const root = resolve(peers ?? '', 'node_modules', PI_PACKAGE);
  if (!peers || !existsSync(root)) {
    return { missing: `set BENCH_PEERS to a folder, and run \`npm install --prefix "$BENCH_PEERS" ${PI_PACKAGE}\`` };
  }
  return {
    version: versionIn(join(root, 'package.json')),
    async run(settings) {
      const { prompt, home, launch, model, apiKey, price } = settings;
      writeFiles(home, {
        '.pi/agent/models.json': piModels(settings),
        '.pi/agent/settings.json': piSettings(settings),
      });
      const flags = ['--provider', 'bench', '--model', model, '--mode', 'json', '--no-session', '-p', prompt];
      const env = { PI_OFFLINE: '1', BENCH_API_KEY: apiKey || 'none' };
      const replies = [];
      const exit = await launch([process.execPath, join(root, 'dist/cli.js'), ...flags], env, (line) => {
        const { type, message } = parsed(line);
        if (type === 'message_end' && message.role === 'assistant') replies.push(message);
      });
      const total = (of) => replies.reduce((sum, { usage }) => sum + of(usage), 0);
      const last = replies.at(-1);
      return {
        exit,
        rounds: replies.filter(({ stopReason }) => stopReason !== 'error').length,
        tokens: total((usage) => usage.totalTokens),
        costUsd: price ? total((usage) => usage.cost.total) : null,
        stoppedBecause: last?.stopReason,
        note: last?.content.map(({ text = '' }) => text).join(''),
        error: last?.errorMessage,
      };
    },
  };
}

/** Each takes the folder of peers, and gives `{ version, run }` or `{ missing }`. */
export const AGENTS = { acuvo, pi };
