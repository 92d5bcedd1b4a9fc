/** Lets `go test` in a scratch copy reuse what earlier copies compiled, which Go keeps under each package's folder. */
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { flagsOf } from './eco-go-runners.ts';
import type { ScratchSupport } from './eco-types-scratch.ts';

/** Nothing stands between our variables and `go`. */
const PLAIN_TEST = /^(?:cd \S+ && )?go test\b[^;&|\n]*$/;

export const scratch: ScratchSupport = {
  holdsMembers: (folder) => existsSync(join(folder, 'go.work')),
  settings: [/^go\.(?:mod|work)$/],
  gainsFromSamePlace: (command) => PLAIN_TEST.test(command),
  // Go would reuse another copy's results too, though it cannot see what the programs that a test starts have read.
  environment: async (_copy, { liveEnv, onlyCommand }) =>
    onlyCommand && PLAIN_TEST.test(onlyCommand) ? { GOFLAGS: `-count=1 ${flagsOf(liveEnv)}`.trim() } : {},
};
