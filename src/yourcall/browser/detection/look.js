// Reports what a visitor can see in one frame, shaped as `Snapshot` in snapshot.py. It judges
// nothing and changes nothing. Of what is typed into a control, it reports only what may be a sum.
(limits) => {
  const UNREAD = /^(script|style|noscript|template|svg|head|video|audio|object|datalist)$/;
  const MARGINS = /^(header|footer|nav|aside|banner|contentinfo|navigation|complementary|menu)$/;
  const MARGIN_NAMES =
    /(^|[\s_-])(side-?bar|footer|nav-?bar|top-?bar|drop-?down|modal|pop-?(up|over)|flyout|off-?canvas|comments?|commentform|respond|newsletter)($|[\s_-])/i;
  const WIDGET_NAMES = /captcha|turnstile|geetest|arkose|yidun|nc_wrapper|altcha/i;
  const PICTURE_NAMES =
    /(verif[yi]\w*|valid\w*|check|rand|sec|\bv)[_-]?code|securimage|验证码|驗證碼/i;
  const ANSWERS = "[name$=-response], [name=fc-token], [name=frc-captcha-solution], [name=altcha]";
  const DENSE_SCRIPT = /[\u3040-\u9fff\uac00-\ud7af]/;
  const PARAGRAPH = 90;
  const AMOUNT_NAMES = /amount|total|\bsum|price|\btip|gratuity|donat|betrag|montant|import[eo]|金[额額]/i;
  const QUANTITY_NAMES = /qty|quantit|anzahl|menge|cantidad|数量/i;
  const CURRENCY_NAMES = /currenc|währung|devise|moneda|币种|货币/i;
  const CURRENCY = /\b[A-Z]{3}\b|[Dd]ollar|[Ee]uro|[Pp]ound|[美欧港日]元|人民币/;
  const AMOUNT = /^\D{0,4}\d[\d.,' ]{0,11}\D{0,4}$/;
  const FIGURE = /^\p{Sc}? ?\d[\d.,' ]{0,11}\p{Sc}?$/u;
  const PRICED = /\p{Sc}|\d[.,]\d\d|\d ?[元円원]|\d [A-Z]{3}\b|\b[A-Z]{3} \d/u;
  const PAYEE_NAMES = /payee|beneficiar|recipient.{0,9}(account|iban)|(pay|send|transfer).?to\b|empfänger|收款/i;
  // A drop-down that a script draws shows its choice as its own text.
  const DROP_DOWN = "[role=combobox], [aria-haspopup], [role=slider], [role=spinbutton]";
  const TICKED = `[aria-checked=true], [aria-pressed=true], [aria-selected=true], ${DROP_DOWN}`;
  const TICKED_CLASS = /(^|[\s_-])(active|selected|checked)($|\s)/;
  const FIGURE_END = /[\p{Sc}\d.,:]\s*$/u;
  const FIGURE_START = /^\s*[\p{Sc}\d.,:元円원]/u;
  const TILE = /^\s*[-−]?[\p{Sc}A-Z ]{0,4}\d[\d.,' ]*[\p{Sc}\p{L}]{0,3}\s*$/u;
  const width = innerWidth,
    height = innerHeight;
  const elements = [],
    indexes = new Map();

  const tidy = (text, most = 200) =>
    String(text ?? "")
      .slice(0, 20 * most)
      .replace(/\s+/g, " ")
      .trim()
      .slice(0, most)
      .toWellFormed();
  // A form's controls shadow its properties by their names, so some are read by way of the class.
  const childNodes = Object.getOwnPropertyDescriptor(Node.prototype, "childNodes").get;
  const attribute = (element, name) => Element.prototype.getAttribute.call(element, name) ?? "";
  const attributes = (element, ...names) =>
    tidy(names.map((it) => attribute(element, it)).join(" "));
  const opened = window[Symbol.for("yourcall.shadowRoots")]; // by closed_roots.py
  const parentOf = (node) => node.assignedSlot ?? node.parentElement ?? node.parentNode?.host;
  const childrenOf = (node) => {
    const slotted = node.localName === "slot" ? node.assignedNodes() : [];
    return slotted.length ? slotted : childNodes.call(node.shadowRoot ?? opened?.get(node) ?? node);
  };

  function layerAt(x, y) {
    let top = document.elementFromPoint(x, y),
      layer = null;
    for (let inner; (inner = top?.shadowRoot?.elementFromPoint(x, y)) && inner !== top;)
      top = inner;
    for (let node = top; node && node !== document.body; node = parentOf(node)) {
      const { position, zIndex } = getComputedStyle(node);
      if (zIndex < 0) return null; // a background
      if (position === "fixed" || node.matches(":modal")) return node;
      if (position === "absolute") layer = node;
    }
    return layer;
  }

  // The layers that take the visitor's clicks instead of the page: a dialog and its backdrop.
  function frontLayers() {
    const centre = layerAt(width / 2, height / 2);
    if (!centre) return [];
    const hits = [];
    for (const x of [0.08, 0.3, 0.5, 0.7, 0.92])
      for (const y of [0.05, 0.2, 0.4, 0.6, 0.8, 0.95]) hits.push(layerAt(x * width, y * height));
    const layers = [centre, ...hits].filter((it, i, all) => it && all.indexOf(it) === i);
    const covers = (layer) => {
      const box = layer.getBoundingClientRect();
      const share = hits.filter((it) => it === layer).length / hits.length; // counts a `::before` too
      return share > 0.5 || (box.width > 0.9 * width && box.height > 0.6 * height);
    };
    const veiled = hits.filter(Boolean).length >= 0.8 * hits.length && layers.some(covers);
    const dialog = "dialog, [role=dialog], [role=alertdialog], [aria-modal=true]";
    if (!veiled) return centre.matches(dialog) || centre.querySelector(dialog) ? [centre] : [];
    return layers.filter((it) => !layers.some((other) => other !== it && other.contains(it)));
  }

  // Laid out, but where nobody can see it or scroll to it.
  function isConcealed(element, style) {
    const isCodeBehindBoxes = attribute(element, "autocomplete") === "one-time-code";
    const isRestyled = element.localName === "select" || element.type === "checkbox" || isCodeBehindBoxes;
    if (style.opacity === "0" && !isRestyled && !element.getAnimations().length) return true;
    const { position, overflowX, overflowY } = style;
    const clips = overflowX !== "visible" || overflowY !== "visible";
    if (!clips && position === "static" && style.transform === "none") return false;
    if (element === document.body || style.display === "contents") return false;
    const box = element.getBoundingClientRect();
    if (clips && (box.width < 2 || box.height < 2))
      return ![...element.children].some((it) => getComputedStyle(it).position === "fixed");
    if (/^rect\([01]px, [01]px/.test(style.clip) || style.clipPath === "inset(50%)") return true;
    if (!box.width || !box.height) return false;
    if (position === "fixed")
      return box.right <= 0 || box.bottom <= 0 || box.left >= width || box.top >= height;
    return (
      box.right + Math.abs(scrollX) <= 0 || (position === "absolute" && box.bottom < -900 - scrollY)
    );
  }

  function isMargin(element, style, names) {
    if (MARGINS.test(element.localName) || MARGINS.test(attribute(element, "role"))) return true;
    if (attribute(element, "aria-hidden") === "true") return true;
    if (MARGIN_NAMES.test(names)) return !element.querySelector("main, article, h1");
    if (style.position !== "fixed") return false;
    const box = element.getBoundingClientRect(); // a bar along the top or the bottom
    return box.height > 0 && (box.bottom < 0.35 * height || box.top > 0.55 * height);
  }

  function labelOf(element) {
    const root = element.getRootNode();
    const named = attribute(element, "aria-labelledby")
      .split(" ")
      .map((id) => root.getElementById(id));
    const texts = [...(element.labels ?? []), ...named].map((label) =>
      label?.contains(element) && element.localName !== "input"
        ? label.firstChild.nodeValue
        : label?.innerText,
    );
    return tidy([...texts, attributes(element, "aria-label", "title")].join(" "));
  }

  function isSolved(widget) {
    const near = [widget, widget.parentElement, widget.parentElement?.parentElement];
    const answers = near.map((it) => it?.querySelector(ANSWERS)).filter(Boolean);
    return Boolean(answers[0]?.value);
  }

  function characterBox(node, at) {
    const range = document.createRange();
    range.setStart(node, at);
    range.setEnd(node, at + 1);
    return range.getBoundingClientRect();
  }

  // Shops draw one price as several elements. Gives what joins two pieces of it, or else null.
  function joint(before, after) {
    if (!FIGURE_END.test(before.data) || !FIGURE_START.test(after.data)) return null;
    const left = characterBox(before, before.data.trimEnd().length - 1);
    const right = characterBox(after, after.data.search(/\S/));
    const gap = right.left - left.right;
    if (right.top >= left.bottom || left.top >= right.bottom || gap < -2) return null;
    if (gap > 0.6 * Math.max(left.height, right.height)) return null;
    if (!/\d\s*$/.test(before.data) || !/^\s*\d/.test(after.data)) return "";
    const isSmall = right.height < 0.95 * left.height || right.bottom < left.bottom - 2;
    if (isSmall && /^\s*\d\d(?![\d.,])/.test(after.data)) return ".";
    return gap < 2 ? "" : null;
  }

  // The text as it is read for sums: a button stands by itself, and a price is in one piece.
  function lineReader() {
    const lines = [];
    let last = null,
      isEnded = true;
    return {
      end: () => (isEnded = true),
      space: () => lines.length && !isEnded && (lines.at(-1).text += " "),
      add(node, words, place) {
        if (words === " ") return this.space();
        const glue = last && joint(last, node);
        const line = lines.at(-1);
        if (typeof glue === "string") line.text = line.text.trimEnd() + glue + words.trimStart();
        else if (isEnded) lines.push({ text: words, place });
        else line.text += words;
        ((last = node), (isEnded = false));
      },
      addWhole(text, place, entered = false, clues = null) {
        lines.push({ text, place, entered, clues });
        ((last = null), (isEnded = true));
      },
      count: () => lines.length,
      // Of a row of tiles, each a figure above its caption: puts the caption first, as a label is.
      turnTile(element, start) {
        if (lines.length - start !== 2) return;
        const [figure, caption] = lines.slice(start);
        if (!TILE.test(figure.text) || /\d/.test(caption.text)) return;
        const isLike = (it) =>
          it?.localName === element.localName && it.childElementCount && TILE.test(it.firstElementChild.textContent);
        if (isLike(element.previousElementSibling) || isLike(element.nextElementSibling))
          lines.splice(start, 2, caption, figure);
      },
      // On a very long page, only the lines with numbers and those that may label them.
      all: () =>
        lines
          .filter((it, i) => i < limits.items || /\d/.test(it.text + (lines[i + 1]?.text ?? "")))
          .map((it) => ({ ...it, text: tidy(it.text, 2000) })),
    };
  }

  // The same number for the same path of tags from the root, whenever the page is read.
  function placeOf(element, outer) {
    let place = outer;
    for (const char of element.localName + attribute(element, "id").replace(/\d/g, ""))
      place = (place * 31 + char.charCodeAt(0)) | 0;
    return place;
  }

  function view(roots) {
    const reader = lineReader();
    const seen = {
      controls: [],
      buttons: [],
      frames: [],
      widgets: [],
      headings: [],
      choices: [],
      prose: 0,
      links: 0,
    };
    const links = [],
      forms = [],
      lines = [];
    let line = "",
      unlinked = 0,
      length = 0,
      lastWords = "",
      order = 0;

    function endLine(within) {
      reader.end();
      if (!line) return;
      const text = tidy(line, 2000);
      const weight = unlinked * (DENSE_SCRIPT.test(text) ? 2.5 : 1);
      if (weight > PARAGRAPH && !within.margin) seen.prose += Math.round(weight);
      if (text && length < limits.text) lines.push(text);
      if (text) ((length += text.length + 1), (lastWords = text));
      ((line = ""), (unlinked = 0));
    }

    // `facts` is a function because some of them cost a search of the page.
    function note(list, element, within, facts) {
      if (list.length >= limits.items) return;
      const box = element.getBoundingClientRect();
      if (!indexes.has(element)) indexes.set(element, elements.push(element) - 1);
      list.push({
        index: indexes.get(element),
        order: order++,
        offset: length + line.length,
        form: within.form,
        margin: within.margin,
        width: Math.round(box.width),
        height: Math.round(box.height),
        names: attributes(element, "name", "id", "data-testid", "data-stripe", "formcontrolname"),
        classes: attributes(element, "class"),
        ...facts(),
      });
    }

    const wordsBefore = () => (tidy(line.slice(-200)) || lastWords).slice(-80).toWellFormed();

    function noteControl(element, within) {
      const box = element.getBoundingClientRect();
      if (box.width < 4 || box.height < 4) return;
      const isSelect = element.localName === "select";
      note(seen.controls, element, within, () => ({
        type: isSelect ? "select" : element.type,
        autocomplete: attributes(element, "autocomplete", "x-autocompletetype").toLowerCase(),
        label: labelOf(element),
        placeholder: attributes(element, "placeholder"),
        before: wordsBefore(),
        filled: /^(checkbox|radio)$/.test(element.type) ? element.checked : element.value !== "",
        locked: element.disabled,
        max_length: element.maxLength > 0 ? element.maxLength : null,
        options: isSelect ? [...element.options].slice(0, 130).map((it) => tidy(it.value, 40)) : [],
      }));
      endLine(within);
      lastWords = "";
    }

    // What is chosen or entered may decide the charge, though no text on the page changes.
    function readChoice(element, text, { place, margin }) {
      if (PRICED.test(text) || CURRENCY.test(text)) return reader.addWhole(`✓ ${text}`, place);
      if (margin || seen.choices.length >= limits.items) return;
      const names = attributes(element, "name", "id", "autocomplete");
      seen.choices.push({ text: tidy(text), names, place });
    }

    // A box may be hidden behind its label, or be a button that is drawn as pressed.
    function readTicked(element, within, isButton) {
      const box = element.localName === "label" ? element.control : null;
      if (box?.checked) return readChoice(box, labelOf(box), within);
      const isToggle = isButton && element.localName !== "a";
      if (element.matches(TICKED) || (isToggle && TICKED_CLASS.test(attribute(element, "class")))) {
        const value = attributes(element, "aria-valuetext") || attributes(element, "aria-valuenow");
        readChoice(element, value || tidy(element.innerText) || labelOf(element), within);
      }
    }

    // The box of a searchable drop-down may stay empty, with the choice drawn beside it.
    const isPicker = (box) => box.matches(DROP_DOWN) && !/cc-/.test(attribute(box, "autocomplete"));
    const textAround = ({ parentElement: near }) =>
      [near, near?.parentElement].map((it) => tidy(it?.innerText, 61)).find((it) => it && it.length < 61) ?? "";

    function readPrice(element, within) {
      const { place } = within;
      const names = () => `${labelOf(element)} ${attributes(element, "name", "id", "placeholder")}`;
      if (element.localName === "select") {
        const chosen = element.selectedOptions[0]?.text ?? "";
        const isQuantity = QUANTITY_NAMES.test(names());
        const isCurrency = CURRENCY.test(chosen) || CURRENCY_NAMES.test(names());
        if (/\d/.test(chosen) && PRICED.test(chosen) && !isQuantity)
          readChoice(element, `${labelOf(element)} ${chosen}`.trim(), within);
        else if (PRICED.test(chosen) || isQuantity || isCurrency)
          reader.addWhole(`${labelOf(element)} ${chosen}`, place, isQuantity);
        else if (element.value && /\p{L}/u.test(chosen))
          readChoice(element, `${labelOf(element)} ${chosen}`, within);
      } else if (/^(checkbox|radio)$/.test(element.type)) {
        if (!element.checked || element.labels.length) return;
        const beside = tidy(element.nextSibling?.textContent);
        readChoice(element, labelOf(element) || beside || element.value, within);
      } else if (element.type !== "password" && element.value && PAYEE_NAMES.test(names())) {
        readChoice(element, `${labelOf(element)} ${element.value}`, within);
      } else if (element.type === "text" && !AMOUNT.test(element.value) && isPicker(element)) {
        readChoice(element, `${labelOf(element)} ${element.value || textAround(element)}`, within);
      } else if (/^(text|number|tel|range)$/.test(element.type) && AMOUNT.test(element.value)) {
        const isShortBox = element.maxLength > 0 && element.maxLength <= 6; // for part of a card
        if (AMOUNT_NAMES.test(names()) || QUANTITY_NAMES.test(names()))
          reader.addWhole(`${labelOf(element)} ${element.value}`, place, true);
        else if (FIGURE.test(element.value) && !isShortBox && !within.margin) {
          const label = labelOf(element) || wordsBefore();
          const clues = attributes(element, "name", "id", "placeholder", "autocomplete");
          const text = `${label.slice(-70).toWellFormed()} ${element.value}`;
          reader.addWhole(text, place, true, `${label}\n${clues}`);
        }
      }
    }

    function readDrawn(svg, { place }) {
      for (const text of svg.querySelectorAll("text"))
        if (text.getBoundingClientRect().width) reader.addWhole(text.textContent, place);
    }

    // A style sheet may supply the price, as with `content: attr(data-total)`.
    function readGenerated(element, { place }) {
      const holdsFigure = (it) => it.name.startsWith("data-") && /^\D{0,4}\d/.test(it.value);
      if (element.firstChild && (element.firstElementChild || ![...element.attributes].some(holdsFigure)))
        return;
      const text = ["::before", "::after"]
        .map((it) => getComputedStyle(element, it).content.match(/^"(.*)"$/)?.[1] ?? "")
        .join("")
        .replaceAll('" "', "");
      if (/\d/.test(text)) reader.addWhole(text, place);
    }

    function noteButton(element, within, words) {
      const isLink = element.localName === "a" && attribute(element, "role") !== "button";
      if (isLink) seen.links++;
      // Links may act as buttons, but hardly the hundreds in a portal's menus.
      const isMenu = within.margin && seen.links > limits.links / 2;
      if (
        isLink &&
        (words.length > 200 || isMenu || (!within.form && links.length >= limits.links))
      )
        return;
      const picture = element.querySelector("img[alt]");
      note(isLink && !within.form ? links : seen.buttons, element, within, () => ({
        text:
          tidy(words, 100) ||
          attributes(element, "aria-label", "title", "alt") ||
          tidy(picture?.alt),
        href: typeof element.href === "string" ? tidy(element.href, 2000) : "",
        submits: /^(submit|image)$/i.test(attribute(element, "type")),
        sends: Boolean(element.form) && /^(submit|image)$/.test(element.type),
        link: isLink,
      }));
    }

    let caption = "";
    function visit(element, outer, depth) {
      const tag = element.localName;
      if (tag === "svg") readDrawn(element, outer);
      if (UNREAD.test(tag) || depth > limits.depth) return;
      // Turnstile draws into a closed shadow root. Only its hidden field shows where it is.
      if (tag === "input" && element.name === "cf-turnstile-response" && element.parentElement)
        note(seen.widgets, element.parentElement, outer, () => ({
          tag: "turnstile",
          text: "",
          size: "",
          solved: element.value !== "",
        }));
      const style = getComputedStyle(element);
      const { display } = style;
      if (display === "none" || isConcealed(element, style)) return;
      const shown = style.visibility === "visible";
      const role = attribute(element, "role");
      const names = `${attribute(element, "id")} ${attribute(element, "class")}`;
      const isBlock = tag === "br" || !(display.startsWith("inline") || display === "contents");
      const looksClickable =
        style.cursor === "pointer" && !outer.button && !outer.label && tag !== "label";
      const isButton = tag === "button" || tag === "a" || role === "button" || looksClickable;
      const isHeading = /^(h[1-6]|legend)$/.test(tag) || role === "heading";
      const isMain = tag === "main" || role === "main";
      const within = {
        form: tag === "form" ? forms.push(element) : outer.form,
        margin:
          !isMain &&
          !outer.front &&
          (outer.margin || (depth > 0 && isMargin(element, style, names))),
        button: outer.button || isButton,
        label: outer.label || tag === "label",
        captioned: outer.captioned || isButton || isHeading,
        front: outer.front,
        place: placeOf(element, outer.place),
        struck: outer.struck || style.textDecorationLine.includes("line-through"),
      };
      const standsApart = tag === "button" || role === "button";
      if (isBlock) endLine(outer);
      else if (standsApart) reader.end();

      if (shown && !/^(input|label|textarea|a|button)$/.test(tag)) {
        const source =
          tag === "img"
            ? `${attribute(element, "alt")} ${attribute(element, "src").replace(/^data:.*/s, "")}`
            : "";
        const named = `${tag} ${names} ${source}`;
        if (WIDGET_NAMES.test(named) || (tag === "img" && PICTURE_NAMES.test(named)))
          note(seen.widgets, element, within, () => ({
            tag,
            text: tidy(element.textContent),
            size: attribute(element, "data-size"),
            solved: isSolved(element),
          }));
      }
      if (tag === "iframe" || tag === "frame") {
        const box = element.getBoundingClientRect();
        if (shown && box.width > 10 && box.height > 10)
          note(seen.frames, element, within, () => ({
            url: tidy(element.src, 1000),
            title: attributes(element, "title"),
            solved: isSolved(element),
          }));
        return;
      }
      if (tag === "input" && /^(submit|button|image|reset)$/.test(element.type)) {
        if (shown) reader.addWhole(element.value, within.place);
        return shown && noteButton(element, within, element.value);
      }
      if (tag === "input" || tag === "select" || tag === "textarea") {
        if (shown) readPrice(element, within);
        return shown && noteControl(element, within);
      }
      if (element.isContentEditable) return;
      if (shown && tag !== "form") readTicked(element, within, isButton);
      if ((tag === "s" || tag === "del") && !isBlock) return; // a price that no longer holds

      if (!outer.captioned) caption = "";
      const start = caption.length;
      const firstLine = reader.count();
      const isFolded = (tag === "details" && !element.open) || style.contentVisibility === "hidden";
      for (const child of childrenOf(element)) {
        if (isFolded && child.localName !== "summary") continue;
        if (child.nodeType === Node.ELEMENT_NODE) visit(child, within, depth + 1);
        else if (child.nodeType === Node.TEXT_NODE && shown) {
          const words = child.data.replace(/\s+/g, " ");
          if (line || words !== " ") line += words;
          if (!within.struck) reader.add(child, words, within.place);
          if (!within.button) unlinked += words.length;
          if (within.captioned && caption.length < 1000) caption += words;
        }
      }
      if (isBlock) reader.turnTile(element, firstLine);
      if (shown && tag !== "form") readGenerated(element, within);
      if (shown && isButton && (!outer.button || tag === "button" || tag === "a"))
        noteButton(element, within, caption.slice(start));
      if (shown && isHeading && seen.headings.length < limits.items)
        seen.headings.push({
          text: tidy(caption.slice(start)),
          top: tag === "h1",
          margin: within.margin,
          offset: length,
        });
      if (isBlock) (endLine(within), (caption += " "));
      else if (display !== "inline" && line) ((line += " "), reader.space());
      if (standsApart) reader.end();
    }

    const start = { form: 0, margin: false, place: 0, front: roots[0] !== document.body };
    for (const root of roots) visit(root, start, 0);
    endLine(start);
    seen.buttons.push(...links);
    return { ...seen, text: lines.join("\n"), lines: reader.all(), length };
  }

  const page = view(document.body ? [document.body] : []);
  const layers = document.body ? frontLayers() : [];
  const front = layers.length ? view(layers) : null;
  // An app that is itself one fixed layer hides nothing, though a toast may lie outside it.
  const slack = front && (front.links > 25 || front.prose > 3000) ? 200 : 0;
  const hides =
    front && (page.length > front.length + slack || page.controls.length > front.controls.length);
  const sight = { title: tidy(document.title), page, front: hides ? front : null };
  // Some old libraries give arrays a `toJSON` that returns a string.
  const json = JSON.stringify(sight, function (key) {
    return this[key];
  });
  return { elements, json };
};
