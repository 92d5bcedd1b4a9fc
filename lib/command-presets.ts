/** Which presets are on for a command: those of the run's start, and those whose marker has turned up since. */
import { type CommandSite, foldersAbove } from './command-paths.ts';
import { PRESETS, presetNamed } from './command-table.ts';
import type { Env } from './core-env.ts';
import type { Preset } from './eco-types-commands.ts';
import { namesIn } from './sys-file.ts';

type Place = Pick<CommandSite, 'policy' | 'cwd'>;

/** A `localMarker` counts only in the `near` folders. */
export function markedPresets(folders: readonly string[], near: readonly string[]): Preset[] {
  const names = folders.flatMap(namesIn);
  const nearNames = near.flatMap(namesIn);
  return PRESETS.filter(
    ({ marker, localMarker }) =>
      names.some((name) => marker.test(name)) || nearNames.some((name) => localMarker?.test(name)),
  );
}

/** Those that were not on at the start. A scratch copy may lack their markers, so the live workspace is asked too. */
function laterPresets(place: Place): Preset[] {
  const { presets, markedLaterIn: live, paths } = place.policy;
  if (live === undefined) return [];
  const near = [place.cwd, paths.root].flatMap((folder) => [folder, live + folder.slice(paths.root.length)]);
  const marked = markedPresets([...new Set([...foldersAbove(place), ...near])], [...new Set(near)]);
  return marked.filter(({ name, whenMarkedLater }) => whenMarkedLater && !presets.includes(name));
}

export function presetsAt(place: Place): string[] {
  return [...place.policy.presets, ...laterPresets(place).map(({ name }) => name)];
}

/** These keep a toolchain from fetching. A program that could start it from the beginning runs as it always did. */
export function variablesOfLaterPresets(place: Place, program: string): Env {
  const { shell, allowed, presets } = place.policy;
  const fromStart = [...allowed, ...presets.flatMap((name) => presetNamed(name)?.programs ?? [])];
  if (shell || fromStart.includes(program)) return {};
  return Object.assign({}, ...laterPresets(place).map(({ whenMarkedLater }) => whenMarkedLater));
}
