/** Admits an install for a user who has asked for that. Which ones are safe is the ecosystem's to say. */
import type { SimpleCommand } from './command-parse.ts';
import type { CommandSite } from './command-paths.ts';
import { validatorAt } from './command-program.ts';
import { COMMAND_SUPPORTS } from './command-table.ts';
import { isOn } from './core-env.ts';
import { fail } from './core-result.ts';
import { unlessRefused } from './eco-refusals.ts';
import type { Installer, Refusable } from './eco-types-commands.ts';

export interface Install {
  shown: string[];
  argv: string[];
  installer: Installer;
}

/** `undefined` for a command that is not an install, or where installs are not allowed. */
export function planInstall(command: SimpleCommand, site: CommandSite): Refusable<Install> | undefined {
  if (!isOn(site.policy.env.ACUVO_ALLOW_INSTALL)) return undefined;
  const words = command.words.map((word) => word.text);
  const installer = COMMAND_SUPPORTS.find((support) => support.installer?.handles(words))?.installer;
  if (!installer) return undefined;
  if (command.assignments.length > 0) return fail('refused', 'a variable could redirect an install. Leave it out');
  const planned = installer.plan(words);
  if (!planned.ok) return planned;
  return unlessRefused(installer.projectRefusal(validatorAt(site)), { ...planned.value, installer });
}
