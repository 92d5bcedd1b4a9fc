/** Tells a suite that cannot start on this machine from one that the project's own code breaks. */
import { programNotFound } from './eco-report.ts';
import type { ObstacleSign, Runner } from './eco-types-runner.ts';

export interface Obstacle {
  reason: string;
  fix: string;
}

/** Each costs a look at the disk. */
const MAX_MODULES_ASKED = 100;
const SHELL_SIGNS: readonly ObstacleSign[] = [
  programNotFound(/\w*sh|env/),
  { missing: 'program', pattern: /^'([\w.+-]+)' is not recognized as an internal or external command/ },
];

export function notInstalled(name: string): Obstacle {
  return { reason: `\`${name}\` is not installed`, fix: `Install the project's dependencies, or \`${name}\` itself` };
}

/** Gives what judges each line of one command's output. `folders` are the command's and those above it. */
export function obstacleFinder(
  runners: readonly Runner[],
  folders: readonly string[],
): (line: string) => Obstacle | null {
  const signs = [...SHELL_SIGNS, ...runners.flatMap(({ obstacles }) => obstacles ?? [])];
  const modulesAsked = new Set<string>();

  function obstacleFor(sign: ObstacleSign, name: string): Obstacle | null {
    switch (sign.missing) {
      case 'program':
        return notInstalled(name);
      case 'script':
        return { reason: `there is no \`${name}\` script`, fix: 'Add it, or set "check" in .acuvo/config.json' };
      case 'download':
        return { reason: 'a download failed', fix: "Fetch the project's dependencies while online" };
      case 'module':
        if (modulesAsked.has(name) || modulesAsked.size > MAX_MODULES_ASKED) return null;
        modulesAsked.add(name);
        return sign.isDeclaredButMissing(name, folders) ? notInstalled(name) : null;
    }
  }

  return (line) => {
    for (const sign of signs) {
      const match = sign.pattern.exec(line);
      const obstacle = match && obstacleFor(sign, match[1] ?? '');
      if (obstacle) return obstacle;
    }
    return null;
  };
}
