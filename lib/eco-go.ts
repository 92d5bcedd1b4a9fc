/** The go adapter. */
import { commands } from './eco-go-commands.ts';
import { project } from './eco-go-project.ts';
import { tests } from './eco-go-tests.ts';
import type { Ecosystem } from './eco-types.ts';

export const go: Ecosystem = { name: 'go', project, commands, tests };
