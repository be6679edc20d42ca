// What the browser remembers between visits. Where storage is switched off, it lasts until a reload.

const fallback = new Map();

export function recall(key, otherwise = null) {
  try {
    return JSON.parse(localStorage.getItem(`tsap.${key}`)) ?? otherwise;
  } catch {
    return fallback.get(key) ?? otherwise;
  }
}

export function remember(key, value) {
  try {
    localStorage.setItem(`tsap.${key}`, JSON.stringify(value));
  } catch {
    fallback.set(key, value);
  }
}
