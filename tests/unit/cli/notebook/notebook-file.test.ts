import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { describe, expect, it } from 'vitest';

import { MAX_FILE_BYTES } from '../../../../src/cli/notebook/file-text';
import { readNotebook } from '../../../../src/cli/notebook/notebook-file';
import { notebook, plainCell } from '../../support/notebooks';
import { scratchFolder } from '../../support/scratch';

const { folder, write } = scratchFolder();
const sample = notebook([
  plainCell('größe = "😀"'),
  plainCell('', { source: ['a\n', 'b'] })
]);
const text = JSON.stringify(sample, null, 1);
const utf16 = (content: string) => Buffer.from(content, 'utf16le');

describe('readNotebook', () => {
  it('lets a later minor version have other types of cell', () => {
    const later = {
      ...notebook([plainCell('x', { cell_type: 'sql' })]),
      nbformat_minor: 6
    };
    expect(readNotebook(write(later))).toEqual(later);
  });

  it.each([
    ['a byte order mark', `\ufeff${text}`],
    ['CRLF', text.replaceAll('\n', '\r\n')],
    ['UTF-16', utf16(`\ufeff${text}`)],
    ['big-endian UTF-16', utf16(`\ufeff${text}`).swap16()]
  ])(
    'reads a file with %s, and leaves its sources as they are',
    (_, content) => {
      expect(readNotebook(write(content))).toEqual(sample);
    }
  );

  it('reads a cell whose own text has conflict markers', () => {
    const source = 'x = """\n<<<<<<< HEAD\n"""';
    expect(
      readNotebook(write(notebook([plainCell(source)]))).cells[0].source
    ).toBe(source);
  });

  it.each<[string, unknown]>([
    ['is empty', ' \n'],
    ['is not JSON', 'print(1)\n'],
    ['is not UTF-8', Buffer.from(text, 'latin1')],
    ['is not UTF-8', utf16(text)],
    ['is not UTF-8', utf16('{"nbformat": 4}')],
    ['is JSON, but not a notebook', { name: 'package' }],
    ['is JSON, but not a notebook', 'null'],
    ['is not valid JSON, at line 2', '{"a": 1\n"b": 2}'],
    [
      'merge conflict markers, from line 2',
      text.replace('\n', '\n<<<<<<< HEAD\r\n')
    ],
    ['is in nbformat 3. Convert', { nbformat: 3, worksheets: [] }],
    ['is in nbformat 5', { ...sample, nbformat: 5 }],
    ['has no list of cells', { nbformat: 4 }],
    ['entry 2 of its cells', { ...sample, cells: [plainCell(''), null] }],
    [
      'entry 1 of its cells has the type "Code"',
      notebook([plainCell('x', { cell_type: 'Code' })])
    ],
    [
      'Git LFS pointer',
      'version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 9\n'
    ]
  ])('refuses a file with the cause: %s', (cause, content) => {
    expect(() => readNotebook(write(content))).toThrow(cause);
  });

  it('calls a file truncated wherever it was cut', () => {
    const bytes = Buffer.from('{\n "a": ["ö😀\\n", -1.5, null, {}]\n}');
    for (let size = 1; size < bytes.length; size++) {
      const file = write(bytes.subarray(0, size), 'cut.ipynb');
      expect(() => readNotebook(file), `at ${size}`).toThrow('is truncated');
    }
  });

  it('refuses a missing file and a folder', () => {
    expect(() => readNotebook(path.join(folder, 'none'))).toThrow(
      'does not exist'
    );
    expect(() => readNotebook(folder)).toThrow('is a folder');
  });

  it('refuses a file past the limit', () => {
    const file = write('');
    fs.truncateSync(file, MAX_FILE_BYTES + 1);
    expect(() => readNotebook(file)).toThrow('limit of 500 MB');
  });

  it.skipIf(process.platform === 'win32')(
    'does not wait for a pipe that nothing writes to',
    () => {
      const pipe = path.join(folder, 'pipe');
      execFileSync('mkfifo', [pipe]);
      expect(() => readNotebook(pipe)).toThrow('is a pipe');
    }
  );
});
