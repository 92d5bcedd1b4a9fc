/** The ruby adapter. */
import { commands } from './eco-ruby-commands.ts';
import { project } from './eco-ruby-project.ts';
import { tests } from './eco-ruby-tests.ts';
import type { Ecosystem } from './eco-types.ts';

export const ruby: Ecosystem = { name: 'ruby', project, commands, tests };
