/** Tells a suite that cannot start on this machine from one that the project's own code breaks. */

import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { dig, parseJson } from './core-json.ts';
import { textOf } from './sys-file.ts';

export type Obstacle = { reason: string; fix: string };

const PROGRAM =
  /^(?:(?:\S*\/)?(?:\w*sh|make\S*|env|pyenv): (?:(?:line )?\d+: )?['‘]?([\w.+-]+)['’]?: (?:(?:command )?not found|No such file or directory)$|bundler: command not found: (\S+)|npm \S+ npx canceled due to missing .*?"(@?[\w./-]+)|\S*python[\d.]*: No module named (pytest|coverage|tox|mypy|ruff)$|error: linker `(\S+)` not found|Could not find (?:gem ')?(\S+) .*(?:locally installed gems|any of the sources))/;
const MODULE =
  /(?:Cannot find (?:module|package)|Failed to resolve import) ['"]((?:@[\w.-]+\/)?\w[\w.-]*)|ModuleNotFoundError: No module named '(\w+)'/;
const SCRIPT = /^(?:npm \S+ Missing script: |make: \*\*\* No rule to make target )['"`]([\w:-]+)['"](?!, needed)/;
const OFFLINE =
  /^(?:(?:go|\S+\.go:\d+:\d+): .*(?:dial tcp|proxyconnect|lookup disabled|toolchain not available)|(?:error:| ) failed to (?:download|fetch)|.*\byou're using offline mode|\[ERROR\] .*(?:Could not transfer artifact|in offline mode))/;
const PYTHON_MANIFESTS = 'pyproject.toml setup.py setup.cfg Pipfile requirements.txt requirements-dev.txt';

export function notInstalled(name: string): Obstacle {
  return { reason: `\`${name}\` is not installed`, fix: `Install the project's dependencies, or \`${name}\` itself` };
}

/** Whether the project asks for the module and lacks it. One that it never asked for is its own fault. */
function isAwaited(name: string, python: boolean, folders: string[]): boolean {
  const inEach = (names: string): string[] => folders.flatMap((at) => names.split(' ').map((file) => join(at, file)));
  if (inEach(python ? `${name} ${name}.py src/${name}` : `node_modules/${name}`).some(existsSync)) return false;
  const texts = inEach(python ? PYTHON_MANIFESTS : 'package.json').map(textOf);
  const listed = `(?:^\\s*|(?<!name ?= ?)["'])(?:py|python-)?${name.replaceAll('_', '[-_]')}\\s*(?:[<>=~![;"']|$)`;
  if (python) return name === 'pytest' || new RegExp(listed, 'im').test(texts.join('\n'));
  return texts.map(parseJson).some((json) => dig(json, 'dependencies', name) ?? dig(json, 'devDependencies', name));
}

/** `asked` holds the modules that were looked up on disk already, of which there may be only so many. */
export function obstacleIn(line: string, folders: string[], asked: Set<string>): Obstacle | null {
  const [program, module, script] = [PROGRAM, MODULE, SCRIPT].map((sign) => sign.exec(line)?.slice(1).join(''));
  if (program) return notInstalled(program);
  if (script)
    return { reason: `there is no \`${script}\` script`, fix: 'Add it, or set "check" in .acuvo/config.json' };
  if (OFFLINE.test(line)) return { reason: 'a download failed', fix: "Fetch the project's dependencies while online" };
  if (!module || asked.has(module) || asked.size > 100) return null;
  asked.add(module);
  return isAwaited(module, line.includes('ModuleNotFoundError'), folders) ? notInstalled(module) : null;
}
