// Our cats, as SVG text. A head is drawn around (0, 0) and is about 44 units wide.

export const INK = "#33263f";
const PINK = "#f59ca9";
const LINE = `stroke="${INK}" stroke-width="1.6" stroke-linecap="round" stroke-linejoin="round"`;

export const COATS = {
  snow: { fur: "#fffdf8" },
  cream: { fur: "#fbe0b5", stripes: "#e8b978" },
  ginger: { fur: "#f6a04d", stripes: "#cf6d23", bib: "#fff1dc" },
  smoke: { fur: "#aab3c5", bib: "#eef1f7" },
  calico: { fur: "#fffdf8", patch: "#ef9244" },
  tabby: { fur: "#b79a7c", stripes: "#76593f", bib: "#f3e6d3" },
  siamese: { fur: "#f4e6d2", mask: "#9a7a68", iris: "#8fd3f4" },
  tuxedo: { fur: "#565069", bib: "#fffdf8", mask: "#fffdf8" },
  blue: { fur: "#8595b3", stripes: "#62708f", iris: "#ffb547" },
  red: { fur: "#e9803a", stripes: "#b0521a", bib: "#ffe3c2", iris: "#b9e26b" },
};

const mirrored = (shape) => `${shape}<g transform="scale(-1 1)">${shape}</g>`;

const openEye = (coat, pupil) => `
  <circle cx="9" cy="-1" r="4.7" fill="${coat.iris ?? "#dff08a"}" ${LINE} stroke-opacity=".9"/>
  <ellipse cx="9" cy="-1" rx="${pupil}" ry="3.5" fill="${INK}"/><circle cx="10.2" cy="-2.6" r="1.1" fill="#fff"/>`;

const liddedEye = (coat, slant) => `${openEye(coat, 1.6)}
  <path d="M3.2 ${slant - 2.4}L14.8 ${-slant - 2.4}V-7H3.2z" fill="${coat.fur}"/>
  <path d="M3.6 ${slant - 2.4}L14.4 ${-slant - 2.4}" ${LINE}/>`;

const EYES = {
  happy: () =>
    `<path d="M5 0q4-6 8 0" fill="none" ${LINE}/><ellipse cx="14" cy="5" rx="3.4" ry="2" fill="${PINK}" opacity=".7"/>`,
  wide: (coat) => openEye(coat, 3.3),
  calm: (coat) => openEye(coat, 1.8),
  asleep: () => `<path d="M5-1q4 4 8 0" fill="none" ${LINE}/>`,
  smug: (coat) => liddedEye(coat, 0),
  grumpy: (coat) => liddedEye(coat, 2),
};

export function head(coat, mood) {
  const mouth = mood === "grumpy" ? "M0 6.5v2.2M-4.5 12q4.5-6.5 9 0" : "M0 6.5q-.5 4.5-5 3M0 6.5q.5 4.5 5 3";
  return `
    ${mirrored(`<path d="M5-15Q12-24 19-26Q23-16 20-6z" fill="${coat.patch ?? coat.fur}" ${LINE}/>
      <path d="M11-15Q14-20 17.5-21.5Q19-16 18-11z" fill="${PINK}"/>`)}
    <path d="M0-17C14-17 22-8 22 3S12 18 0 18-22 14-22 3-14-17 0-17z" fill="${coat.fur}" ${LINE}/>
    ${coat.patch ? `<path d="M2-16.1C14-15.5 21-8 21.2 3 14 9 2 5 2-16z" fill="${coat.patch}"/>` : ""}
    ${coat.mask ? `<path d="M0-3C3 3 11 5 11 11 11 16 4 17.2 0 17.2S-11 16-11 11C-11 5-3 3 0-3z" fill="${coat.mask}"/>` : ""}
    ${coat.stripes ? `<path d="M0-15v7M-5-14.5l1 5M5-14.5l-1 5" stroke="${coat.stripes}" stroke-width="2.2" stroke-linecap="round"/>` : ""}
    ${mirrored(EYES[mood](coat))}
    <path d="M-2.4 3.8h4.8L0 6.8z" fill="${PINK}" stroke="#d9707f" stroke-linejoin="round"/>
    <path d="${mouth}" fill="none" stroke="${INK}" stroke-width="1.2" stroke-linecap="round"/>
    ${mirrored(`<path d="M15 7l12-2M15 10l11 2.5" stroke="${INK}" stroke-width=".8" stroke-linecap="round"/>`)}`;
}

/** A cat that sits on (0, 0). Its girth runs from 0, a kitten, to 1. */
export function sittingCat(coat, mood, girth) {
  const width = 15 + 23 * girth;
  const height = 29 + 27 * girth;
  const tail = `M${width - 6} -5c${19 - 9 * girth} 0 ${19 - 9 * girth} -12 ${14 - 6 * girth} -${24 + 14 * girth}`;
  const stripes = [0.28, 0.44]
    .map((up) => `M${width * (1.02 - up * 0.35)} ${-height * up}l${-4 - 5 * girth} 2`)
    .join("");
  const paw = `<path d="M${2 + 3 * girth} -3a5.5 5 0 0 1 11 0q0 3.5-5.5 3.5t-5.5-3.5z" fill="${coat.bib ?? coat.fur}" ${LINE}/>`;
  return `
    <ellipse rx="${width + 7}" ry="3.5" fill="${INK}" opacity=".15"/>
    <path d="${tail}" fill="none" stroke="${INK}" stroke-width="8.5" stroke-linecap="round"/>
    <path d="${tail}" fill="none" stroke="${coat.patch ?? coat.fur}" stroke-width="5.4" stroke-linecap="round"/>
    <path d="M0 ${-height}C${width * 0.8} ${-height} ${width * 1.4} 0 ${width * 0.6} 0H${-width * 0.6}C${-width * 1.4} 0 ${-width * 0.8} ${-height} 0 ${-height}z"
      fill="${coat.fur}" ${LINE}/>
    ${coat.bib ? `<ellipse cy="${-height * 0.4}" rx="${width * 0.52}" ry="${height * 0.36}" fill="${coat.bib}"/>` : ""}
    ${coat.stripes ? mirrored(`<path d="${stripes}" stroke="${coat.stripes}" stroke-width="2.4" stroke-linecap="round"/>`) : ""}
    ${mirrored(paw)}
    <g transform="translate(0 ${-height - 4}) scale(${0.92 + 0.2 * girth})">${head(coat, mood)}</g>`;
}

export const pawPrint = (fill) => `<g fill="${fill}">
  <path d="M0-2C6-2 7 3 11 7S11 16 6 15Q0 13-6 15C-11 16-15 11-11 7S-6-2 0-2z"/>
  ${mirrored(`<ellipse cx="5.5" cy="-11" rx="4.2" ry="6" transform="rotate(8 5.5 -11)"/>
    <ellipse cx="14.5" cy="-3" rx="3.8" ry="5.3" transform="rotate(28 14.5 -3)"/>`)}</g>`;

export const fish = (fill) => `
  <path d="M14 0l13-9q-3 9 0 18z" fill="${fill}" ${LINE}/>
  <path d="M-24 0Q-6-19 17 0-6 19-24 0z" fill="${fill}" ${LINE}/>
  <path d="M-9-7q4 7 0 14M0-4q3 4 0 8" fill="none" ${LINE} stroke-opacity=".5"/><circle cx="-15" cy="-1" r="1.6" fill="${INK}"/>`;

export const outlined = (path, fill) => `<path d="${path}" fill="${fill}" ${LINE}/>`;
