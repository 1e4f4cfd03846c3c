# Shown on the account page.
en:
  title: &title Your library
  heading: *title
  greeting: "Welcome back, %{name}!"
  open: true
  page_size: 20
  loans:
    one: You have borrowed %{count} book.
    other: You have borrowed %{count} books.
  help: >
    Books can be kept for three weeks. You can renew
    them twice if nobody else is waiting.
  steps:
    - Choose a book.
    - 'Pick it up at the café.'
