/** The module hook behind register.js. */
import { fileURLToPath } from 'node:url';
import { compiled } from './build.js';

export async function load(url, context, nextLoad) {
  if (!url.endsWith('.ts')) return nextLoad(url, context);
  return { format: 'module', source: await compiled(fileURLToPath(url)), shortCircuit: true };
}
