/** The entry point. */
import { openCodeCache } from '../lib/sys-code-cache.ts';

const keepCode = openCodeCache(process.env);
void import('../lib/cli-main.ts').then(({ main }) => main(process.argv.slice(2), process.env, keepCode));
