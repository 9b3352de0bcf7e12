// Pans and zooms a scene, by mouse, touch and keys.
"use strict";

class Viewport {
  x = 0;
  y = 0;
  scale = 1;
  /** Whether the reader has chosen the view, which is then left alone. */
  isHeld = false;

  /** `onMove` is called whenever the reader changes the view. */
  constructor(frame, scene, onMove) {
    Object.assign(this, { frame, scene, onMove });
    frame.addEventListener("wheel", (event) => {
      event.preventDefault();
      const pixels = event.deltaY * (event.deltaMode ? 30 : 1);
      this.zoom(Math.exp(-pixels * (event.ctrlKey ? 0.01 : 0.002)), ...this.place(event));
    }, { passive: false });
    frame.addEventListener("keydown", (event) => {
      const step = { ArrowLeft: [60, 0], ArrowRight: [-60, 0], ArrowUp: [0, 60], ArrowDown: [0, -60] }[event.key];
      const factor = { "+": 1.3, "=": 1.3, "-": 1 / 1.3 }[event.key];
      if (event.ctrlKey || event.metaKey || event.altKey) return;
      if (step) this.pan(...step);
      if (factor) this.zoom(factor);
    });
    this.followPointers();
  }

  place(event) {
    const { left, top } = this.frame.getBoundingClientRect();
    return [event.clientX - left, event.clientY - top];
  }

  followPointers() {
    const pointers = new Map();
    let travelled = 0;
    this.frame.addEventListener("pointerdown", (event) => {
      if (!event.button) pointers.set(event.pointerId, this.place(event));
      travelled = 0;
    });
    addEventListener("pointermove", (event) => {
      const [from, to] = [pointers.get(event.pointerId), this.place(event)];
      if (!from) return;
      const apart = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);
      const other = [...pointers.values()].find((place) => place !== from);
      pointers.set(event.pointerId, to);
      travelled += apart(from, to);
      if (other) this.zoom(apart(to, other) / apart(from, other) || 1, ...other);
      else this.pan(to[0] - from[0], to[1] - from[1]);
    });
    for (const type of ["pointerup", "pointercancel"]) addEventListener(type, (event) => pointers.delete(event.pointerId));
    this.frame.addEventListener("dragstart", (event) => event.preventDefault());
    // The end of a drag is not a click.
    this.frame.addEventListener("click", (event) => {
      if (travelled < 6 || !event.detail) return;
      event.preventDefault();
      event.stopImmediatePropagation();
    }, true);
  }

  show(x, y, scale, isHeld) {
    Object.assign(this, { x, y, scale, isHeld });
    this.scene.setAttribute("transform", `translate(${x} ${y}) scale(${scale})`);
  }

  /** The point of the scene that is in the middle of the frame, and the scale. They suit a frame of any size. */
  get centre() {
    const [x, y] = [this.frame.clientWidth / 2 - this.x, this.frame.clientHeight / 2 - this.y];
    return [(x / this.scale).toFixed(1), (y / this.scale).toFixed(1), this.scale.toFixed(4)].map(Number);
  }

  set centre([x, y, wanted]) {
    const scale = Viewport.allowed(wanted);
    this.show(this.frame.clientWidth / 2 - x * scale, this.frame.clientHeight / 2 - y * scale, scale, true);
  }

  static allowed(scale) {
    return Math.min(3, Math.max(0.03, scale));
  }

  /** Gives the one of these points of the scene that is nearest to the middle of the frame. */
  nearest(points) {
    const [x, y] = this.centre;
    const distance = (point) => Math.hypot(point.x - x, point.y - y);
    return points.toSorted((a, b) => distance(a) - distance(b))[0];
  }

  /** Moves the scene by so many of its own units, to make up for a move of what is in it. */
  follow(right, down) {
    this.show(this.x + right * this.scale, this.y + down * this.scale, this.scale, this.isHeld);
  }

  pan(right, down) {
    this.show(this.x + right, this.y + down, this.scale, true);
    this.onMove();
  }

  fitAndHold() {
    this.fit();
    this.pan(0, 0);
  }

  zoom(factor, x = this.frame.clientWidth / 2, y = this.frame.clientHeight / 2) {
    const by = Viewport.allowed(this.scale * factor) / this.scale;
    this.show(x - (x - this.x) * by, y - (y - this.y) * by, this.scale * by, true);
    this.onMove();
  }

  /** Shows it all or, if that would take less than the `least` scale, what is around the point `focus`. */
  fit(least = 0, focus = null) {
    const all = this.scene.getBBox();
    const margin = 24;
    const [width, height] = [this.frame.clientWidth - 2 * margin, this.frame.clientHeight - 2 * margin - 44];
    const scale = Math.max(least, 0.03, Math.min(1.25, width / all.width, height / all.height));
    const offset = (room, start, length, at) => {
      const spare = room - length * scale;
      const wanted = spare >= 0 || !focus ? spare / 2 : Math.min(0, Math.max(spare, room / 2 - (at - start) * scale));
      return margin + wanted - start * scale;
    };
    this.show(offset(width, all.x, all.width, focus?.x), offset(height, all.y, all.height, focus?.y), scale, false);
  }
}
