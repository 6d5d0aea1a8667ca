// What one cell's text says about the notebook's variables.
import { parser } from '@lezer/python';

import {
  asPython,
  MAGIC,
  mayLookUp,
  normalName,
  SHELL,
  withAutomagic,
  wordsOf
} from './unused-magics';

type Node = ReturnType<typeof parser.parse>['topNode'];

/** Why a name may be needed although no later cell has it. */
export type Doubt =
  'function' | 'string' | 'magic' | 'unreadable' | 'lookup' | 'address';

export interface ICellFacts {
  /** What the cell names while it runs. */
  names: Set<string>;
  /** What may be looked up at any time after it. */
  doubts: Map<string, Doubt>;
  /** The starts of names that a query computes, as in `f"from sales_{year}"`. */
  prefixes: string[];
  /** Whether it reaches variables without naming them: while it runs, or ever after. */
  lookup: 'now' | 'ever' | null;
  /** Whether it points at some value without keeping it alive. */
  takesAddress: boolean;
}

/** Stands for `_`, `_7`, `Out` and the like. No variable can have this name. */
export const OUTPUTS = '<outputs>';

const OUTPUT_NAME = /^(?:_{1,3}|_\d+|Out|_oh)$/;
const OUTPUT_IN_TEXT =
  /(?:(?:from|join)\s+|@)_+\b|\b(?:Out|_oh)\[|(?<![\w}])_\d+\b/i;
const COMPUTED_IN_QUERY = /(?:\b(?:from|join)\s+|@)(\w+)(?:\{|%[sd]|['"]+$)/gi;
const DATA_FILE =
  /^\w*['"][\w/.{}-]*\.(?:csv|tsv|parquet|feather|arrow|jsonl?|xlsx?|np[yz]|pkl|pth?|h5|png|pdf|gz|zip)['"]$/;
/** Calls that show their text and do nothing else with it. */
const PRINTER =
  /^(?:print|display|.*\.(?:(?:set_|sup)?title|(?:set_)?[xy]label))$/;
/** Calls that use a generator up. */
const CONSUMER =
  /^(?:sum|min|max|any|all|list|tuple|set|dict|sorted|['"].*\.join)$/;
/** Whatever holds one of these can reach any variable, at any time. */
const NAMESPACE =
  /^(?:exec|__main__|user_ns|user_global_ns|f_globals|f_locals|__globals__|_getframe|currentframe|doctest|ipytest)$/;
/** These go through the variables once. */
const LISTER =
  /^(?:dump_session|dump_module|get_objects|get_referrers|register_globals)$/;
const ADDRESS =
  /^(?:weakref|Weak(?:Set|KeyDictionary|ValueDictionary)|ctypes\.data|data_ptr|addressof|buffer_info|__(?:cuda_)?array_interface__)\b/;
const HARMLESS_SHELL_USE =
  /^get_ipython\(\)\.(?:system\(|run_line_magic\(\s*['"](?:matplotlib|load_ext|autoreload|config|pip)['"])/;

interface IScope {
  /** Whether its code may run after the cell has ended. */
  isDeferred: boolean;
  locals: ReadonlySet<string>;
}

export function readCell(typed: string): ICellFacts {
  const source = withAutomagic(typed.replace(/\r\n?/g, '\n'));
  // A cell that parses as it is has no magics, whatever its strings look like.
  let [code, top]: [string | null, Node | null] = [source, parse(source)];
  if (!top) {
    code = asPython(source);
    top = code === null ? null : parse(code);
  }
  const reader = new CellReader(code ?? '');
  if (top) {
    try {
      reader.visit(top, { isDeferred: false, locals: new Set() });
      return reader.facts;
    } catch {
      // It is nested too deeply for the stack.
    }
  }
  reader.doubtWords(source, code === null ? 'magic' : 'unreadable');
  const words = code === null ? [] : wordsOf(source);
  if (words.some(word => OUTPUT_NAME.test(word))) {
    reader.facts.doubts.set(OUTPUTS, 'unreadable');
  }
  if (words.some(word => NAMESPACE.test(word) || ADDRESS.test(word))) {
    reader.facts.lookup = 'ever';
  }
  return reader.facts;
}

/** Null if it has a syntax error. */
function parse(code: string): Node | null {
  try {
    return strictParser.parse(`${code}\n`).topNode;
  } catch {
    return null;
  }
}

const strictParser = parser.configure({ strict: true });

class CellReader {
  constructor(private _code: string) {}

  readonly facts: ICellFacts = {
    names: new Set(),
    doubts: new Map(),
    prefixes: [],
    lookup: null,
    takesAddress: false
  };

  visit(node: Node, scope: IScope): void {
    switch (node.name) {
      case 'VariableName':
      case 'PropertyName':
        return this._name(node, scope);
      case 'String':
      case 'FormatString':
        this._string(node, scope);
        break;
      case 'FunctionDefinition':
      case 'LambdaExpression':
        return this._function(node, scope);
      case 'ClassDefinition':
      case 'TypeDef':
      case 'TypeDefinition':
      case 'ComprehensionExpression':
        scope = { ...scope, isDeferred: true };
        break;
      case 'ArgList':
        if (node.getChild('for') && !CONSUMER.test(this._callee(node))) {
          scope = { ...scope, isDeferred: true };
        }
        break;
    }
    if (node.name === 'ClassDefinition') {
      // A name that a class body also binds skips the function around it.
      scope = { ...scope, locals: new Set() };
    }
    for (const child of childrenOf(node)) {
      this.visit(child, scope);
    }
  }

  /** For text that is not read as code. */
  doubtWords(text: string, doubt: Doubt): void {
    // In "from\nraw", the name is `raw`.
    for (const word of wordsOf(`${text} ${text.replace(/\\[a-z]/g, ' ')}`)) {
      this._doubt(word, doubt);
    }
    if (OUTPUT_IN_TEXT.test(text)) {
      this._doubt(OUTPUTS, doubt);
    }
    for (const [, prefix] of text.matchAll(COMPUTED_IN_QUERY)) {
      this.facts.prefixes.push(prefix);
    }
    if (mayLookUp(text)) {
      this.facts.lookup = 'ever';
    }
  }

  private _function(node: Node, outer: IScope): void {
    const parameters = childrenOf(node.getChild('ParamList')!);
    const isParameter = (child: Node) =>
      child.name === 'VariableName' && child.prevSibling?.name !== 'AssignOp';
    const body = node.lastChild!;
    const locals = new Set(outer.locals);
    for (const child of [...parameters.filter(isParameter), ...boundIn(body)]) {
      locals.add(this._text(child));
    }
    body.cursor().iterate(({ name, node: inner }) => {
      if (name === 'ScopeStatement') {
        wordsOf(this._text(inner)).forEach(word => locals.delete(word));
      }
    });
    // Defaults belong to the scope around the function.
    for (const child of [...parameters, ...childrenOf(node).slice(0, -1)]) {
      const isOwn = parameters.includes(child) && isParameter(child);
      if (child.name !== 'ParamList' && !isOwn) {
        this.visit(child, outer);
      }
    }
    this.visit(body, { isDeferred: true, locals });
  }

  private _name(node: Node, scope: IScope): void {
    const name = this._text(node);
    const isVariable = node.name === 'VariableName';
    if (isVariable && scope.locals.has(name)) {
      return;
    }
    const isKeyword =
      node.parent?.name === 'ArgList' && this._text(node.nextSibling) === '=';
    if (!isVariable || isKeyword) {
      this.facts.names.add(name);
    } else {
      this._use(name, scope);
      if (OUTPUT_NAME.test(name) && !isThrowaway(node)) {
        this._use(OUTPUTS, scope);
      }
    }
    const rest = this._code.slice(node.from, node.to + 60);
    this.facts.takesAddress ||=
      ADDRESS.test(rest) || (isVariable && rest.startsWith('id('));
    const lookup = lookupBy(node, rest, name, isVariable && !isKeyword);
    if (lookup && this.facts.lookup !== 'ever') {
      this.facts.lookup = scope.isDeferred ? 'ever' : lookup;
    }
  }

  private _string(node: Node, scope: IScope): void {
    const callee = this._callee(node.parent);
    // What a replacement holds is code, and is visited as such.
    let [text, from] = ['', node.from];
    for (const code of node.getChildren('FormatReplacement')) {
      text += `${this._code.slice(from, code.from)}{}`;
      from = code.to;
    }
    text += this._code.slice(from, node.to);

    if (callee === SHELL || callee === MAGIC) {
      for (const word of wordsOf(text)) {
        const name = OUTPUT_NAME.test(word) ? OUTPUTS : word;
        this._use(name, scope);
        if (callee === MAGIC) {
          this._doubt(name, 'magic');
        }
      }
    } else if (/^['"]__main__['"]$/.test(text)) {
      if (node.parent?.name !== 'BinaryExpression') {
        this.facts.lookup = 'ever';
      }
    } else if (!DATA_FILE.test(text) && !this._isOnlyShown(node)) {
      this.doubtWords(text, 'string');
    }
  }

  private _isOnlyShown(node: Node): boolean {
    const parent = node.parent!;
    switch (parent.name) {
      case 'ContinuedString':
      case 'BinaryExpression':
        return this._isOnlyShown(parent);
      case 'ArgList':
        return (
          PRINTER.test(this._callee(parent)) &&
          !/\bfile\s*=/.test(this._text(parent))
        );
      case 'ExpressionStatement':
        // A docstring.
        return /^(?:Function|Class)Definition$/.test(
          parent.parent?.parent?.name ?? ''
        );
      default:
        return false;
    }
  }

  private _use(name: string, scope: IScope): void {
    this.facts.names.add(name);
    if (scope.isDeferred) {
      this._doubt(name, 'function');
    }
  }

  private _doubt(name: string, doubt: Doubt): void {
    if (!this.facts.doubts.has(name)) {
      this.facts.doubts.set(name, doubt);
    }
  }

  private _callee(list: Node | null): string {
    return list?.name === 'ArgList' ? this._text(list.prevSibling) : '';
  }

  private _text(node: Node | null): string {
    return node ? normalName(this._code.slice(node.from, node.to)) : '';
  }
}

/** `rest` is the code from that name on. */
function lookupBy(
  node: Node,
  rest: string,
  name: string,
  isVariable: boolean
): ICellFacts['lookup'] {
  if (NAMESPACE.test(name) || /^modules(?:\[|\.get\()__name__/.test(rest)) {
    return 'ever';
  }
  if (name === 'get_ipython') {
    return HARMLESS_SHELL_USE.test(rest) ? null : 'ever';
  }
  if (LISTER.test(name) || /^(?:variables|dir)\(\s*\)/.test(rest)) {
    return 'now';
  }
  if (isVariable && name === 'eval') {
    return 'now';
  }
  const isNamespace = isVariable
    ? /^(?:globals|locals)$/.test(name) || /^vars\(\s*\)/.test(rest)
    : /^(?:globals|locals)\(\s*\)/.test(rest);
  if (!isNamespace) {
    return null;
  }
  // Unless it is used on the spot, the dictionary may be kept for later.
  const isPassing =
    /^\w+\(\)(?:\[|\.(?:get|update|pop)\()/.test(rest) ||
    node.parent?.prevSibling?.name === 'in';
  return isPassing ? 'now' : 'ever';
}

function childrenOf(node: Node): Node[] {
  const children = [];
  for (let child = node.firstChild; child; child = child.nextSibling) {
    children.push(child);
  }
  return children;
}

/** The bare names that an assignment or a `for` binds. */
function targetsOf(node: Node): Node[] {
  const children = childrenOf(node);
  const names = children.map(child => child.name);
  const start = names.indexOf('for') + 1;
  const end = start
    ? names.indexOf('in')
    : node.name === 'AssignStatement'
      ? names.lastIndexOf('AssignOp')
      : 0;
  const flat = (child: Node): Node[] =>
    child.name === 'TupleExpression'
      ? childrenOf(child).flatMap(flat)
      : [child];
  return children
    .slice(start, Math.max(end, 0))
    .flatMap(flat)
    .filter(child => child.name === 'VariableName');
}

/** Some of a function's own variables. One that is missed counts as the notebook's, and is kept. */
function boundIn(node: Node): Node[] {
  if (
    !/^(?:Body|StatementGroup|(?:Assign|For|If|While|With|Try)Statement)$/.test(
      node.name
    )
  ) {
    return [];
  }
  return [...targetsOf(node), ...childrenOf(node).flatMap(boundIn)];
}

/** As in `for _ in range(3)`, which reads no output. */
function isThrowaway(node: Node): boolean {
  let parent = node.parent!;
  while (parent.name === 'TupleExpression') {
    parent = parent.parent!;
  }
  return targetsOf(parent).some(target => target.from === node.from);
}
