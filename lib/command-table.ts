/** Pools what the ecosystems say about commands. */
import { otherCommands } from './eco-other-commands.ts';
import { ECOSYSTEMS } from './eco-table.ts';
import type { CommandSupport, Preset, Program } from './eco-types-commands.ts';

export const COMMAND_SUPPORTS: readonly CommandSupport[] = [otherCommands, ...ECOSYSTEMS.map((each) => each.commands)];

const listOrderOf = ({ listOrder = Number.MAX_SAFE_INTEGER }: CommandSupport): number => listOrder;

/** In the order in which they are listed. */
export const PRESETS: readonly Preset[] = COMMAND_SUPPORTS.toSorted((a, b) => listOrderOf(a) - listOrderOf(b)).flatMap(
  ({ presets }) => presets,
);

export const ALWAYS_ALLOWED = COMMAND_SUPPORTS.flatMap(({ alwaysAllowed }) => alwaysAllowed ?? []);

export const SCRIPT_SUPPORTS = COMMAND_SUPPORTS.flatMap(({ scripts }) => scripts ?? []);

const PROGRAMS = new Map(COMMAND_SUPPORTS.flatMap(({ programs }) => Object.entries(programs)));

function nameOfRow(isWanted: (row: Program) => boolean | undefined): string | undefined {
  for (const [name, row] of PROGRAMS) if (isWanted(row)) return name;
  return undefined;
}

export const presetNamed = (name: string): Preset | undefined => PRESETS.find((preset) => preset.name === name);

/** The name that an alias stands for. */
export const canonicalName = (name: string): string => nameOfRow(({ aliases }) => aliases?.includes(name)) ?? name;

/** The program that this one is a version of. */
export const unversionedName = (name: string): string => nameOfRow((row) => row.versionedNames?.test(name)) ?? name;

export const exactProgram = (name: string): Program | undefined => PROGRAMS.get(name);

/** The row that judges a program of this name. */
export function programFor(name: string): Program | undefined {
  return PROGRAMS.get(name) ?? PROGRAMS.get(nameOfRow((row) => row.similarNames?.test(name)) ?? name);
}

/** Asks each ecosystem in turn, until one has an answer. */
export function firstAnswer<Answer>(ask: (support: CommandSupport) => Answer | undefined): Answer | undefined {
  for (const support of COMMAND_SUPPORTS) {
    const answer = ask(support);
    if (answer !== undefined) return answer;
  }
  return undefined;
}
