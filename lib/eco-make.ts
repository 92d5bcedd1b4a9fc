/** The make adapter. */
import { commands } from './eco-make-commands.ts';
import { project } from './eco-make-project.ts';
import { tests } from './eco-make-tests.ts';
import type { Ecosystem } from './eco-types.ts';

export const make: Ecosystem = { name: 'make', project, commands, tests };
