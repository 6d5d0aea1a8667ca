// Turns a kernel's messages into cells' outputs, by nbclient's rules.
import { isObject, type JsonObject, stringOrNull } from '../../core/json';
import { isNestedPast, MAX_NESTING } from '../notebook/nesting';

const LINE_BY_LINE = /^(text\/.*|application\/javascript|image\/svg\+xml)$/;
/** Inside the notebook, its cells, a cell and its outputs. */
const MAX_OUTPUT_NESTING = MAX_NESTING - 4;

/** One for a whole run, since a cell can update what an earlier one displayed. */
export class OutputRecorder {
  /** Messages from now on go to the list that this returns. */
  beginCell(): JsonObject[] {
    this._isClearPending = false;
    this._capturing.clear();
    return (this._outputs = []);
  }

  add(type: string, content: JsonObject): void {
    if (type === 'comm_open' || type === 'comm_msg') {
      this._followWidget(type, content);
      return;
    }
    const { transient } = content;
    const displayId = isObject(transient) && stringOrNull(transient.display_id);
    const displays = (displayId && this._displays.get(displayId)) || [];
    displays.forEach(display => Object.assign(display, bundleOf(content)));
    if (this._capturing.size) {
      return;
    }
    if (type === 'clear_output' && content.wait) {
      this._isClearPending = true;
    } else if (type === 'clear_output') {
      this._clear();
    }
    const output = outputOf(type, content);
    if (!output) {
      return;
    }
    if (this._isClearPending) {
      this._isClearPending = false;
      this._clear();
    }
    this._outputs.push(output);
    if (displayId) {
      const others = this._displays.get(displayId) ?? new Set();
      this._displays.set(displayId, others.add(output));
      this._displayIds.set(output, displayId);
    }
  }

  private _clear(): void {
    // An animation's old frames must not pile up here.
    for (const output of this._outputs.splice(0)) {
      const displayId = this._displayIds.get(output) ?? '';
      const displays = this._displays.get(displayId);
      if (displays?.delete(output) && !displays.size) {
        this._displays.delete(displayId);
      }
    }
  }

  /** What is printed inside `with Output():` is that widget's state, not the cell's output. */
  private _followWidget(type: string, content: JsonObject): void {
    const state = isObject(content.data) ? content.data.state : null;
    if (!isObject(state)) {
      return;
    }
    const id = content.comm_id;
    if (type === 'comm_open' && state._model_name === 'OutputModel') {
      this._outputWidgets.add(id);
    } else if (this._outputWidgets.has(id) && 'msg_id' in state) {
      this._capturing[state.msg_id ? 'add' : 'delete'](id);
    }
  }

  private _capturing = new Set<unknown>();
  private _displayIds = new WeakMap<JsonObject, string>();
  private _displays = new Map<string, Set<JsonObject>>();
  private _isClearPending = false;
  private _outputs: JsonObject[] = [];
  private _outputWidgets = new Set<unknown>();
}

function outputOf(type: string, content: JsonObject): JsonObject | null {
  const { name, text, ename, evalue, traceback, execution_count } = content;
  switch (type) {
    case 'stream':
      return { name, output_type: type, text: linesOf(text) };
    case 'display_data':
      return { ...bundleOf(content), output_type: type };
    case 'execute_result':
      return { ...bundleOf(content), execution_count, output_type: type };
    case 'error':
      return { ename, evalue, output_type: type, traceback };
    default:
      return null;
  }
}

function bundleOf({ data, metadata }: JsonObject): JsonObject {
  if (isNestedPast(MAX_OUTPUT_NESTING, { data, metadata })) {
    const notice = 'cellmeter left out this output: it is nested too deeply.';
    return { data: { 'text/plain': [notice] }, metadata: {} };
  }
  const entries = Object.entries(isObject(data) ? data : {}).map(
    ([type, value]) => [type, LINE_BY_LINE.test(type) ? linesOf(value) : value]
  );
  return {
    data: Object.fromEntries(entries),
    metadata: isObject(metadata) ? metadata : {}
  };
}

/** As Jupyter stores text, so that files compare line by line. */
function linesOf(text: unknown): unknown {
  return typeof text === 'string'
    ? (text.match(/[^\n]*\n|[^\n]+/g) ?? [])
    : text;
}
