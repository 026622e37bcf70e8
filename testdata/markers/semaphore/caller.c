// Runs guarded.c, built as a library with -Dmain=rounds.
int rounds(void);

int main(void) { return rounds(); }
