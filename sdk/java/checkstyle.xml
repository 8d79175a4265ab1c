<?xml version="1.0"?>
<!DOCTYPE module PUBLIC "-//Checkstyle//DTD Checkstyle Configuration 1.3//EN"
  "https://checkstyle.org/dtds/configuration_1_3.dtd">
<module name="Checker">
  <module name="FileTabCharacter" />
  <module name="NewlineAtEndOfFile" />
  <module name="LineLength">
    <property name="max" value="120" />
  </module>
  <module name="RegexpSingleline">
    <property name="format" value="\s+$" />
    <property name="message" value="The line ends in white space." />
  </module>

  <module name="TreeWalker">
    <!-- Layout -->
    <module name="Indentation">
      <property name="basicOffset" value="2" />
      <property name="caseIndent" value="2" />
      <property name="arrayInitIndent" value="2" />
    </module>
    <module name="CustomImportOrder">
      <property name="customImportOrderRules" value="STATIC###THIRD_PARTY_PACKAGE" />
      <property name="sortImportsInGroupAlphabetically" value="true" />
    </module>
    <module name="GenericWhitespace" />
    <module name="LeftCurly" />
    <module name="MethodParamPad" />
    <module name="ModifierOrder" />
    <module name="NeedBraces">
      <property name="allowSingleLineStatement" value="true" />
    </module>
    <module name="OneStatementPerLine" />
    <module name="OperatorWrap" />
    <module name="ParenPad" />
    <module name="RightCurly" />
    <module name="WhitespaceAfter" />
    <module name="WhitespaceAround">
      <property name="allowEmptyConstructors" value="true" />
      <property name="allowEmptyLambdas" value="true" />
      <property name="allowEmptyMethods" value="true" />
      <property name="allowEmptyTypes" value="true" />
    </module>

    <!-- Names and documentation -->
    <module name="ConstantName" />
    <module name="LocalVariableName" />
    <module name="MemberName" />
    <module name="MethodName" />
    <module name="ParameterName" />
    <module name="TypeName" />
    <module name="InvalidJavadocPosition" />
    <module name="MissingJavadocType" />

    <!-- Likely mistakes -->
    <module name="AvoidStarImport" />
    <module name="CovariantEquals" />
    <module name="EmptyCatchBlock" />
    <module name="EmptyStatement" />
    <module name="EqualsHashCode" />
    <module name="FallThrough" />
    <module name="FinalClass" />
    <module name="MissingOverride" />
    <module name="MissingSwitchDefault" />
    <module name="OneTopLevelClass" />
    <module name="RedundantImport" />
    <module name="SimplifyBooleanExpression" />
    <module name="SimplifyBooleanReturn" />
    <module name="StringLiteralEquality" />
    <module name="UnusedImports" />
    <module name="UnusedLocalVariable" />
  </module>
</module>
