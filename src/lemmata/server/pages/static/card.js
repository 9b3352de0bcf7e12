// The card that describes the chosen box of the graph.
"use strict";

class Card {
  described = "";

  constructor(card, viewport) {
    Object.assign(this, { card, viewport });
  }

  fill(selector, properties) {
    return Object.assign(this.card.querySelector(selector), properties);
  }

  /** With no theorem, hides the card. */
  describe(theorem) {
    this.card.hidden = !theorem;
    if (!theorem || this.described === JSON.stringify(theorem)) return;
    this.described = JSON.stringify(theorem);
    this.fill(".badge", { className: `badge ${theorem.look}`, textContent: theorem.caption });
    this.fill("[data-part=flag]", { hidden: !theorem.flagged });
    this.fill("[data-part=claim]", { textContent: theorem.claimedBy ? `claimed by ${theorem.claimedBy}` : "" });
    this.fill(".name", { textContent: theorem.name, href: theorem.href });
    this.fill("[data-part=title]", { innerHTML: theorem.title });
    this.fill(".prose", { innerHTML: theorem.prose });
    this.fill(":scope > pre", { textContent: theorem.type });
    this.fill("[data-part=page]", { href: theorem.href });
    this.fill("[data-part=centre]", { href: `?${new URLSearchParams({ root: theorem.id })}` });
    enliven(this.card);
  }

  /** Goes to the side of the frame that the box is not on. If it would still cover the box, the view moves. */
  keepClearOf({ x, y, width }) {
    const { viewport, card } = this;
    const frame = viewport.frame.getBoundingClientRect();
    const [across, down] = [viewport.x + x * viewport.scale, viewport.y + y * viewport.scale];
    const [halfWidth, halfHeight] = [width / 2, HEIGHT / 2].map((half) => half * viewport.scale + 8);
    card.classList.toggle("left", across > frame.width / 2);
    card.classList.toggle("upper", down > frame.height / 2);
    const { offsetLeft: left, offsetTop: top, offsetWidth, offsetHeight } = card;
    const [right, bottom] = [left + offsetWidth, top + offsetHeight];
    if (across + halfWidth <= left || across - halfWidth >= right || down + halfHeight <= top || down - halfHeight >= bottom) return;
    if (offsetWidth > frame.width * 0.7) viewport.pan(0, down > frame.height / 2 ? bottom + halfHeight - down : top - halfHeight - down);
    else viewport.pan(across > frame.width / 2 ? right + halfWidth - across : left - halfWidth - across, 0);
  }
}
