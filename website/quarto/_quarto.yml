project:
  type: website

metadata-files: [_sidebar.yml] # written by website/contents.py

website:
  title: minmodel
  description: The smallest interpretable model of a table, with a proof that nothing smaller fits
  favicon: favicon.svg
  page-navigation: true
  search:
    location: sidebar
    type: overlay
  sidebar:
    style: docked
    collapse-level: 1

execute:
  enabled: false

format:
  html:
    # Read Markdown as Jupyter and GitHub do, so that lists and anchors mean the same in a clone.
    from: markdown+gfm_auto_identifiers+lists_without_preceding_blankline-citations-subscript-superscript-fancy_lists-implicit_figures
    html-math-method: mathml # browsers draw it themselves, with no script and no font to fetch
    html-table-processing: none
    tbl-colwidths: false
    filters: [filters.lua]
    theme:
      light: [styles.scss, light.scss]
      dark: [styles.scss, dark.scss]
    respect-user-color-scheme: true
    highlight-style: github
    toc: true
    toc-depth: 2
    grid:
      sidebar-width: 260px
      body-width: 860px
      margin-width: 200px
