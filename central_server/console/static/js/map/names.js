// Street names, drawn with the browser's own fonts, so that no glyphs have to be fetched.

const FONT_SIZE = 12;
const PICTURE = "name:";
const NAME = ["get", "name"];
const IS_SIMPLE = ["is-supported-script", ["to-string", NAME]];
const IS_DARK = matchMedia("(prefers-color-scheme: dark)");

/** A style with text must name an address for glyphs. It is never asked. */
export const GLYPHS = "{fontstack}/{range}";

export function namesOverlay(roads) {
  const [ink, halo] = colours();
  const layer = (isWanted, layout, paint = {}) => ({
    type: "symbol",
    "source-layer": "segments",
    minzoom: 13,
    filter: ["all", ["has", "name"], ["!=", NAME, ""], isWanted],
    layout: { "symbol-placement": "line", ...layout },
    paint,
  });
  const letters = layer(
    IS_SIMPLE,
    { "text-field": NAME, "text-size": FONT_SIZE, "text-offset": [0, -0.9] },
    { "text-color": ink, "text-halo-color": halo, "text-halo-width": 1.5 },
  );
  const pictures = layer(["!", IS_SIMPLE], {
    "icon-image": ["concat", PICTURE, NAME],
    "icon-keep-upright": true,
    "icon-offset": [0, -FONT_SIZE],
  });
  return { id: "names", sourceId: roads.id, source: roads.source, layers: [letters, pictures] };
}

/**
 * MapLibre 5.3 can draw any letter itself, but has no option to do so for more than ideographs.
 * It cannot join letters or set them from right to left, so such names become pictures.
 */
export function drawTextLocally(map) {
  map.style.glyphManager._doesCharSupportLocalGlyph = () => true;
  map.on("styleimagemissing", ({ id }) => {
    if (id.startsWith(PICTURE))
      map.addImage(id, picture(id.slice(PICTURE.length)), { pixelRatio: 2 });
  });
}

function colours() {
  return IS_DARK.matches ? ["#e5ecf2", "#11181f"] : ["#16222e", "#f7f6f2"];
}

function picture(text) {
  const [fillStyle, strokeStyle] = colours();
  const font = `${2 * FONT_SIZE}px sans-serif`;
  const pen = new OffscreenCanvas(1024, 3 * FONT_SIZE).getContext("2d");
  Object.assign(pen, { font, fillStyle, strokeStyle, lineWidth: 6, lineJoin: "round" });
  const { width, height } = pen.canvas;
  for (const draw of ["strokeText", "fillText"]) pen[draw](text, 4, 2 * FONT_SIZE, width - 8);
  return pen.getImageData(0, 0, Math.min(pen.measureText(text).width + 8, width), height);
}
