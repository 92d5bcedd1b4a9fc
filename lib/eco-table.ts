/** Every ecosystem. A new one is one file and one row here. */

import { cmake } from './eco-cmake.ts';
import { deno } from './eco-deno.ts';
import { dotnet } from './eco-dotnet.ts';
import { go } from './eco-go.ts';
import { jvm } from './eco-jvm.ts';
import { make } from './eco-make.ts';
import { node } from './eco-node.ts';
import { php } from './eco-php.ts';
import { python } from './eco-python.ts';
import { ruby } from './eco-ruby.ts';
import { rust } from './eco-rust.ts';
import type { Ecosystem } from './eco-types.ts';

export const ECOSYSTEMS: readonly Ecosystem[] = [node, deno, python, go, rust, jvm, ruby, php, dotnet, cmake, make];
