/** The python adapter. */
import { commands } from './eco-python-commands.ts';
import { project } from './eco-python-project.ts';
import { tests } from './eco-python-tests.ts';
import type { Ecosystem } from './eco-types.ts';

export const python: Ecosystem = { name: 'python', project, commands, tests };
