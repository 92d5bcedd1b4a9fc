/** Which virtualenv a command runs in. */
import { existsSync } from 'node:fs';
import { basename, dirname, isAbsolute, join, resolve } from 'node:path';
import { fail, ok } from './core-result.ts';
import { poetryVirtualenv } from './eco-python-poetry.ts';
import type { CommandPlace, Refusable, Validator } from './eco-types-commands.ts';
import { namesIn } from './sys-file.ts';
import { SYSTEM } from './sys-platform.ts';

type Place = Pick<CommandPlace, 'env' | 'folders'>;

const PROGRAMS = SYSTEM.virtualenv.programs;
const USUAL_VIRTUALENVS = ['.venv', 'venv', 'env'];
/** For a POSIX shell, or for one of Windows'. */
const ACTIVATION = /^(?:source|\.) (.+)\/(?:bin|Scripts)\/activate$|^(\S+)\/Scripts\/[Aa]ctivate(?:\.bat|\.ps1)?$/;

function isVirtualenv(folder: string): boolean {
  return isAbsolute(folder) && existsSync(join(folder, 'pyvenv.cfg'));
}

/** The virtualenv that a program at this absolute path belongs to. */
export function virtualenvOf(program: string): string | undefined {
  const folder = dirname(dirname(program));
  return basename(dirname(program)) === PROGRAMS && isVirtualenv(folder) ? folder : undefined;
}

/** The one that `uv run` uses, whichever is active. */
export function uvVirtualenv({ env, folders }: Place): string | undefined {
  return folders.map((folder) => resolve(folder, env.UV_PROJECT_ENVIRONMENT || '.venv')).find(isVirtualenv);
}

/** What the user has activated outranks the project's own. Conda's `base` is active without anyone choosing it. */
export function activeVirtualenv({ env, folders }: Place): string | undefined {
  if (env.VIRTUAL_ENV && isVirtualenv(env.VIRTUAL_ENV)) return env.VIRTUAL_ENV;
  if ((env.CONDA_DEFAULT_ENV ?? 'base') !== 'base') return undefined;
  for (const folder of folders) {
    const forUv = env.UV_PROJECT_ENVIRONMENT && existsSync(join(folder, 'uv.lock')) ? [env.UV_PROJECT_ENVIRONMENT] : [];
    const others = namesIn(folder).filter((name) => /env/i.test(name));
    const candidates = [...forUv, ...USUAL_VIRTUALENVS, ...others.sort()].map((name) => resolve(folder, name));
    const found = candidates.find(isVirtualenv) ?? poetryVirtualenv(folder, env);
    if (found) return found;
  }
  return undefined;
}

export function isInProjectVirtualenv(program: string, validator: Validator): boolean {
  const { folders } = validator;
  const usualBins = folders.flatMap((folder) => USUAL_VIRTUALENVS.map((name) => join(folder, name, PROGRAMS)));
  if (usualBins.includes(dirname(program))) return true;
  const virtualenv = virtualenvOf(program);
  if (!virtualenv) return false;
  return (
    virtualenv === activeVirtualenv(validator) ||
    folders.includes(dirname(virtualenv)) ||
    !validator.pathRefusal(virtualenv, 'read')
  );
}

export function readActivation(words: readonly string[], place: CommandPlace): Refusable<undefined> | undefined {
  const named = ACTIVATION.exec(words.join(' '))?.slice(1).find(Boolean);
  if (!named) return undefined;
  if (resolve(place.cwd, named) === activeVirtualenv(place)) return ok(undefined);
  return fail('refused', `that virtualenv is not the active one. Run \`${named}/${PROGRAMS}/python\``);
}
