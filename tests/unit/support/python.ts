import { execFileSync } from 'node:child_process';

import { program, root } from '../../../scripts/lib/paths.mjs';

/** The value of a Python expression, which sees the module's names and `given`. */
export function fromPython<T>(
  module: string,
  expression: string,
  given: unknown = null
): T {
  const code = `import json, sys
from ${module} import *
given = json.load(sys.stdin)
print(json.dumps(${expression}))`;
  const options = { cwd: root, input: JSON.stringify(given) };
  return JSON.parse(
    execFileSync(program('python'), ['-c', code], options).toString()
  );
}
