/** `acuvo mcp serve`: offers `verify` and `see_page` over standard input and output, until its input ends. */

import { bareCommands, findSecrets } from './agent-tools.ts';
import type { ServedVerdict } from './cli-answers.ts';
import { openUnattendedEngine, verifyUnattended } from './cli-gate-host.ts';
import type { Cli } from './cli-io.ts';
import { failEarly } from './cli-result.ts';
import { createLog, type Log, stopOf } from './core-event.ts';
import { exitCodeOfStop } from './core-exit.ts';
import { fail, ok } from './core-result.ts';
import { receiveLine } from './core-rpc.ts';
import { described, list, oneOf, optional, text } from './core-schema.ts';
import { type ServedTool, serveTools } from './mcp-serve.ts';
import { loopbackUrl, portsNamedIn } from './page-address.ts';
import type { Engine } from './run-engine.ts';
import { inputLines } from './term-input.ts';
import { pageTool } from './tool-page.ts';

/** The model chooses only what to compare with. The flags for the verdict are the person's. */
const VERIFY_FIELDS = {
  base: optional(described('The git ref from before the work. By default HEAD, so give it if you committed.', text())),
};

const PAGE_FIELDS = {
  path: described("An HTML file, from the project's root, or a URL", text()),
  steps: optional(described('e.g. type "Ada" into Name, click Add, press Enter, scroll down, wait 500', list(text()))),
  viewport: optional(oneOf('desktop', 'phone')),
};

const NO_OTHER_ADDRESS =
  "see_page opens the project's files, and no address but the local ones that the user gave, as in `acuvo mcp serve localhost:5173`.";

function verifyTool(cli: Cli): ServedTool<typeof VERIFY_FIELDS> {
  return {
    name: 'verify',
    description:
      "Judge the working tree's changes: runs the project's tests, the original tests on the new code, and the new tests on the original code. Names what broke, and any test that was weakened or cannot fail. Call it before you say that work is done.",
    fields: VERIFY_FIELDS,
    async run({ base }, { signal, progress }) {
      function onRun(log: Log): void {
        log.listen((event) => {
          if (event.type === 'command' || event.type === 'trial') progress(`Ran ${event.command}`);
        });
      }
      const request = { flags: cli.flags, signal, onRun };
      const { outcome, handback, notice } = await verifyUnattended(cli, request, base || 'HEAD');
      const { verdict, exitCode, stoppedBecause, verification } = outcome;
      if (stoppedBecause === 'nothing-to-do')
        return fail('none', `${notice} If the work is committed, give the commit before it as base.`);
      if (stoppedBecause !== 'done') return fail('stopped', notice);
      const report = handback ? `Verdict: ${verdict}. ${handback.text}` : notice;
      const { broke, fixed, proof } = verification;
      const reasons = verification.reasons.map(({ kind }) => kind);
      return ok({
        text: report,
        data: { verdict, exitCode, report, reasons, broke, fixed, proof } satisfies ServedVerdict,
      });
    },
  };
}

/** `engine` holds the browser from one call to the next. `addresses` are the local servers that the person named. */
function seePageTool(engine: Engine, addresses: readonly string[]): ServedTool<typeof PAGE_FIELDS> {
  return {
    name: 'see_page',
    description: `Load ${['an HTML file of the project', ...addresses].join(' or ')} in a browser, try any steps on it, and list its errors and measured visual defects.`,
    fields: PAGE_FIELDS,
    async run(args, { signal }) {
      const known = await engine.setup();
      const loaded = known.ok ? known : await engine.reloadSetup();
      if (!loaded.ok) return loaded;
      const setup = loaded.value;
      if (!setup.allowsTool('see_page')) return fail('refused', "The administrator's policy does not allow see_page.");
      const log = createLog();
      await findSecrets({ setup, log });
      const background = { commands: bareCommands({ setup, log, signal }), children: [], processes: [] };
      const tool = pageTool({
        background,
        env: setup.model.env,
        offline: setup.offline,
        namedPorts: () => addresses.flatMap(portsNamedIn),
        addressAdvice: NO_OTHER_ADDRESS,
      });
      const seen = await tool.run(args);
      return seen.ok ? ok({ text: seen.value.text }) : seen;
    },
  };
}

export async function serveCommand(cli: Cli, words: string[]): Promise<number> {
  const { flags, signal, stdout } = cli;
  const addresses = words.slice(1);
  if (addresses.some((word) => !loopbackUrl(word)))
    return failEarly(
      cli,
      fail('usage', 'mcp serve takes only local addresses, such as localhost:5173. Name a folder with --dir.'),
    );
  const engine = openUnattendedEngine(cli, { flags, signal });
  const server = serveTools([verifyTool(cli), seePageTool(engine, addresses)] as ServedTool[], stdout.json);
  signal.addEventListener('abort', () => server.abort(stopOf(signal)));
  await inputLines(signal, (line) => receiveLine(line, server.receive, stdout.json));
  await server.idle();
  await engine.close();
  // The last answer is sent a few promises after its call has ended.
  await new Promise(setImmediate);
  return signal.aborted ? exitCodeOfStop(stopOf(signal)) : 0;
}
