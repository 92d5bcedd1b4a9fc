/** The node adapter. */
import { commands } from './eco-node-commands.ts';
import { project } from './eco-node-project.ts';
import { tests } from './eco-node-tests.ts';
import type { Ecosystem } from './eco-types.ts';

export const node: Ecosystem = { name: 'node', project, commands, tests };
