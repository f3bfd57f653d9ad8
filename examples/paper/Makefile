# `make measure` adds an attempt to the ledger. `make KEY=~/.ssh/id_ed25519` signs the bundle.
.PHONY: all measure

all:
	evidence render
	evidence bundle -o paper.zip $(if $(KEY),--key $(KEY))
	pdflatex -halt-on-error -interaction=batchmode paper.tex

measure:
	python measure.py
