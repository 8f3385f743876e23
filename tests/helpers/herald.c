/* Says that it ran, whatever its name and arguments, so that it can stand in for a program that must not. */
#include <stdio.h>

int main(void)
{
	return puts("the program ran") < 0;
}
