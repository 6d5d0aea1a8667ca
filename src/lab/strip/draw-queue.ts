import type { IDisposable } from '@lumino/disposable';

/** More changes than this, with no pause between them, are a burst. */
const BURST = 30;
const PAUSE_MS = 150;
/** How many are drawn in one task after a burst. */
const BATCH = 50;

/**
 * Draws at once, except in a burst such as Run All. Then what is off screen waits
 * for a pause, so that it is drawn once and not for each of its states.
 */
export class DrawQueue implements IDisposable {
  get isDisposed(): boolean {
    return this._isDisposed;
  }

  dispose(): void {
    this._isDisposed = true;
    clearTimeout(this._timer);
    this._observer.disconnect();
    this._waiting.clear();
  }

  /** Replaces an earlier request for the same node. */
  request(node: Element, draw: () => void): void {
    const now = performance.now();
    this._recent = now - this._requestedAt < PAUSE_MS ? this._recent + 1 : 1;
    this._requestedAt = now;
    if (this._recent <= BURST) {
      this._forget(node);
      draw();
      return;
    }
    if (!this._waiting.has(node)) {
      this._observer.observe(node);
    }
    this._waiting.set(node, draw);
    this._timer ??= setTimeout(() => this._drawIfPaused(), PAUSE_MS);
  }

  private _drawIfPaused(): void {
    const untilPause = this._requestedAt + PAUSE_MS - performance.now();
    if (untilPause <= 0) {
      [...this._waiting.keys()]
        .slice(0, BATCH)
        .forEach(node => this._draw(node));
    }
    this._timer = this._waiting.size
      ? setTimeout(() => this._drawIfPaused(), untilPause)
      : undefined;
  }

  private _draw(node: Element): void {
    const draw = this._waiting.get(node);
    this._forget(node);
    draw?.();
  }

  private _forget(node: Element): void {
    if (this._waiting.delete(node)) {
      this._observer.unobserve(node);
    }
  }

  private _isDisposed = false;
  private _observer = new IntersectionObserver(entries =>
    entries
      .filter(entry => entry.isIntersecting)
      .forEach(entry => this._draw(entry.target))
  );
  private _recent = 0;
  private _requestedAt = 0;
  private _timer: ReturnType<typeof setTimeout> | undefined;
  private _waiting = new Map<Element, () => void>();
}
