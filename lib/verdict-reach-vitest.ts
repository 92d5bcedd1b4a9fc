/** Vitest kills its workers before they write coverage, so a reporter lists the modules that it served them instead. */
import type { ProcessRecord } from './verdict-reach-node.ts';

export const VITEST_LOG = 'vitest-modules.txt';

/** Any surprise in Vitest's internals leaves no list, and so a blind trace. */
export const vitestReporter = (folder: string): string => `import { appendFileSync } from 'node:fs';
export default class {
  onInit(vitest) { this.vitest = vitest; }
  onTestRunEnd() { this.onFinished(); }
  onFinished() {
    try {
      const { projects } = this.vitest;
      if (projects.some(({ config }) => config.browser?.enabled)) return;
      const modules = projects.flatMap((project) => [...(project.vite ?? project.server).moduleGraph.idToModuleMap.values()]);
      const lines = modules.map((each) => (each.ssrTransformResult || each.transformResult ? '+' : '-') + each.file + '\\n');
      appendFileSync(${JSON.stringify(`${folder}/${VITEST_LOG}`)}, lines.join(''));
    } catch {}
  }
}`;

/** Node loads code behind Vitest's back for these. */
const LOADS_NATIVELY = /\brequire\(|\bcreateRequire\b|\bWorker\(|\bfork\(/;

/** A module that is listed and was not served went to Node, and so did whatever it imports. */
export function readVitestLog(log: string, textOf: (path: string) => string): ProcessRecord {
  const lines = log
    .split('\n')
    .filter((line) => line[1] === '/' && !/\/(?:node_modules\/|acuvo-modules\.mjs)/.test(line));
  const loads = [...new Set(lines.map((line) => line.slice(1)))].map((path) => ({ path }));
  const blind = loads.some(({ path }) => !lines.includes(`+${path}`) || LOADS_NATIVELY.test(textOf(path)));
  return { loads, mains: [], blind };
}
