# Parallel jobs, a nested make and a recipe that fails.
VPATH := $(SOURCES)

all: run
	$(MAKE) -f $(SOURCES)/build.mk broken

run: words
	./words to be or not to be

words: words.o
	gcc -o $@ $^

run: words.s
words.s: words.c
	gcc -S -o $@ $<

broken:
	exit 3
