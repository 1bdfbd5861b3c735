'use strict';

const table = document.getElementById('candidates');
const titles = [...table.tHead.rows[0].cells];
const rowsByRank = [...table.tBodies[0].rows];

// Empty fields go last in either direction, and equal ones stay in order of rank.
function sortRows(column, direction) {
  const sign = direction === 'ascending' ? 1 : -1;
  const compare = (first, second) => {
    const [a, b] = [first.cells[column], second.cells[column]];
    if (!a.textContent || !b.textContent) return !a.textContent - !b.textContent;
    if (a.classList.contains('text')) return sign * a.textContent.localeCompare(b.textContent);
    return sign * (Number(a.textContent) - Number(b.textContent));
  };
  table.tBodies[0].append(...[...rowsByRank].sort(compare));
}

titles.forEach((title, column) => {
  title.addEventListener('click', () => {
    const reversed = { ascending: 'descending', descending: 'ascending' };
    const direction = reversed[title.getAttribute('aria-sort')] || title.dataset.first;
    titles.forEach((other) => other.removeAttribute('aria-sort'));
    title.setAttribute('aria-sort', direction);
    sortRows(column, direction);
  });
});

for (const box of document.querySelectorAll('input[data-hides]')) {
  const apply = () => document.body.classList.toggle(`hide-${box.dataset.hides}`, box.checked);
  box.addEventListener('change', apply);
  window.addEventListener('pageshow', apply); // A browser may restore the tick.
}
