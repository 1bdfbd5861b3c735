
// ---- Stepping through the folds, and marking them ----

const MARK_KEYS = { p: 'pulsar', i: 'interference', n: 'noise', u: '' };
const folds = [...document.querySelectorAll('.candidate')];
const markColumn = titles.length - 1;
const tally = document.getElementById('tally');
// Another survey in the same folder must not inherit the marks.
const storageKey = (fold) => `periastron ${location.pathname} ${fold.dataset.facts}`;
let current = null;

const rowOf = (fold) => document.getElementById(fold.id.replace('candidate', 'row'));
const shownFolds = () => folds.filter((fold) => fold.offsetParent);
const markedFolds = () => folds.filter((fold) => fold.dataset.mark);

// A browser may refuse storage to a file. The marks then last as long as the page.
function withStorage(use) {
  try {
    return use(localStorage);
  } catch {
    return null;
  }
}

function showMark(fold, mark) {
  fold.dataset.mark = rowOf(fold).cells[markColumn].textContent = mark;
  for (const button of fold.querySelectorAll('button[data-mark]')) {
    button.setAttribute('aria-pressed', button.dataset.mark === mark);
  }
  tally.textContent = `${markedFolds().length} of ${folds.length} marked`;
}

function setMark(fold, mark) {
  showMark(fold, mark);
  withStorage((storage) =>
    mark ? storage.setItem(storageKey(fold), mark) : storage.removeItem(storageKey(fold)));
}

function choose(fold) {
  current?.classList.remove('current');
  current = fold;
  current?.classList.add('current');
}

// The chosen fold while it is in sight, or else the one that a reader has scrolled to.
function foldInSight() {
  const isInSight = (fold) => {
    const { top, bottom } = fold.getBoundingClientRect();
    return (top + bottom) / 2 > 0 && top < innerHeight - 100;
  };
  return current && isInSight(current) ? current : shownFolds().find(isInSight);
}

function step(forward) {
  const shown = forward ? shownFolds() : shownFolds().reverse();
  const from = foldInSight();
  const liesAhead = (fold) => (forward ? 1 : -1) * fold.getBoundingClientRect().top > 2;
  const next = from === current ? shown[shown.indexOf(from) + 1] : shown.find(liesAhead);
  if (!next) return;
  choose(next);
  next.scrollIntoView();
}

function saveMarks() {
  const lines = markedFolds().map((fold) => `${fold.dataset.facts},${fold.dataset.mark}\n`);
  const link = document.createElement('a');
  const text = new Blob(['rank,frequency_hz,dm,mark\n', ...lines], { type: 'text/csv' });
  link.href = URL.createObjectURL(text);
  link.download = 'marks.csv';
  link.click();
}

for (const fold of folds) {
  showMark(fold, withStorage((storage) => storage.getItem(storageKey(fold))) || '');
  for (const button of fold.querySelectorAll('button[data-mark]')) {
    button.addEventListener('click', () => {
      choose(fold);
      setMark(fold, fold.dataset.mark === button.dataset.mark ? '' : button.dataset.mark);
    });
  }
}
document.getElementById('save').addEventListener('click', saveMarks);

document.addEventListener('keydown', (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  const key = event.key.toLowerCase();
  const fold = foldInSight();
  if (key === 'j' || key === 'k') {
    step(key === 'j');
  } else if (key === 's' && !event.repeat) {
    saveMarks();
  } else if (Object.hasOwn(MARK_KEYS, key) && fold && !event.repeat) {
    choose(fold);
    setMark(fold, MARK_KEYS[key]);
    if (MARK_KEYS[key]) step(true);
  }
});
