/** The rust adapter. */
import { commands } from './eco-rust-commands.ts';
import { project } from './eco-rust-project.ts';
import { tests } from './eco-rust-tests.ts';
import type { Ecosystem } from './eco-types.ts';

export const rust: Ecosystem = { name: 'rust', project, commands, tests };
