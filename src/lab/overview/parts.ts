// What the overview's sections have in common.
import { h, type VirtualElement } from '@lumino/virtualdom';

export function section(
  key: string,
  title: string,
  controls: h.Child,
  ...body: h.Child[]
): VirtualElement {
  return h.section(
    { className: 'jp-CellMeterOverview-section', key },
    h.header(h.h3(title), controls),
    ...body
  );
}

export function button(
  label: string,
  onclick: (event: MouseEvent) => void,
  title = ''
): VirtualElement {
  return h.button({ className: 'jp-CellMeterButton', onclick, title }, label);
}

export function remark(text: string): VirtualElement {
  return h.p({ className: 'jp-CellMeterOverview-remark' }, text);
}

/** `share` is from 0 to 1. */
export function bar(share: number): VirtualElement {
  const width = `${Math.min(Math.max(share, 0), 1) * 100}%`;
  return h.span(
    { className: 'jp-CellMeterOverview-bar', 'aria-hidden': 'true' },
    h.span({ style: { width } })
  );
}

/** A name on the left and its figure on the right. */
export function line(
  name: h.Child,
  figure: string,
  title = ''
): VirtualElement {
  return h.span(
    { className: 'jp-CellMeterOverview-line', title },
    h.span({ className: 'jp-CellMeterOverview-name' }, name),
    h.span({ className: 'jp-CellMeterOverview-figure' }, figure)
  );
}

/** A line within another. A long name is cut, so it is also the title. */
export function subline(name: string, figure: string): VirtualElement {
  return h.div(
    { className: 'jp-CellMeterOverview-subline' },
    line(name, figure, name)
  );
}

export function detail(text: string): VirtualElement {
  return h.span({ className: 'jp-CellMeterOverview-detail' }, text);
}

/** Builds anew only when an input differs. The virtual DOM skips an element that it was given before. */
export function memo(): (
  inputs: unknown[],
  build: () => VirtualElement
) => VirtualElement {
  let last: { inputs: unknown[]; element: VirtualElement } | undefined;
  return (inputs, build) => {
    if (
      last?.inputs.length !== inputs.length ||
      last.inputs.some((input, at) => input !== inputs[at])
    ) {
      last = { inputs, element: build() };
    }
    return last.element;
  };
}
