/** What the product knows of one language and its tools. */
import type { CommandSupport } from './eco-types-commands.ts';
import type { ProjectSupport } from './eco-types-project.ts';
import type { TestSupport } from './eco-types-tests.ts';

export interface Ecosystem {
  name: string;
  project: ProjectSupport;
  commands: CommandSupport;
  tests: TestSupport;
}
