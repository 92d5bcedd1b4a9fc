/** The jvm adapter. */
import { commands } from './eco-jvm-commands.ts';
import { project } from './eco-jvm-project.ts';
import { tests } from './eco-jvm-tests.ts';
import type { Ecosystem } from './eco-types.ts';

export const jvm: Ecosystem = { name: 'jvm', project, commands, tests };
