/** The go adapter: which of its programs may run, and what they are for. */
import type { CommandSupport } from './eco-types-commands.ts';

export const commands: CommandSupport = {};
